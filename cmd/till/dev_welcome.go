package main

import (
	"io"
	"maps"
	"slices"
	"text/template"

	"github.com/till/till/emulator/firestoreemu"
)

var welcomeText = template.Must(template.New("").Parse(`Till is at {{.URL}} with emulators. No real money moves.

  Shop        {{.URL}}/
  Console     {{.URL}}/admin
  Reference   {{.URL}}/docs

  Firestore   {{.Firestore}}
{{- if .Kept}}
              It keeps its data between runs, and the local PayPal does not. --fresh empties it.
{{- end}}
  Auth        {{.Env.FIREBASE_AUTH_EMULATOR_HOST}}, project {{.Env.GOOGLE_CLOUD_PROJECT}}
  PayPal      {{.Env.PAYPAL_BASE_URL}}

  Users      {{range .Users}} {{.ID}}{{end}}
              Each signs in as NAME@example.com with the password "{{.Password}}".
  Codes       REF-ben    Ben's referral code
{{- range .Coupons}}
              {{printf "%-10s" .Code}} {{.Name}}
{{- end}}
  Admin key   {{.Env.TILL_ADMIN_KEY}}
  Service key {{.Env.TILL_SERVICE_KEY}}

Buy a pack from another terminal:

  till={{.URL}}
  chi="Authorization: Bearer $(curl -sX POST $till/dev/users/chi/token)"
  order=$(curl -s $till/v1/orders -H "$chi" -H 'Content-Type: application/json' \
    -d '{"pack": "{{.Pack}}", "currency": "{{.Currency}}", "codes": ["LAUNCH20"]}' | jq -r .id)
  curl -sX POST $till/dev/paypal/orders/$order/approve -o /dev/null
  curl -sX POST $till/v1/orders/$order/capture -H "$chi"

Point the other till commands at this shop:

  eval "$(curl -s {{.URL}}/dev/env)"

`))

// welcome says what has started and what to try.
func (d devShop) welcome(out io.Writer) error {
	pack := d.Config.Packs[0]
	return welcomeText.Execute(out, map[string]any{
		"URL": d.url, "Env": d.env, "Firestore": d.firebase.Firestore.Describe(), "Kept": d.firebase.Firestore.Kind == firestoreemu.Joined,
		"Users": sampleUsers, "Password": samplePassword, "Coupons": sampleCoupons,
		"Pack": pack.ID, "Currency": slices.Max(slices.Collect(maps.Keys(pack.Prices))),
	})
}
