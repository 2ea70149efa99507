package app

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"unicode"

	"github.com/till/till/internal/paypal"
)

const minKeyLength = 32

// Settings come from the environment: where things are, and the secrets.
type Settings struct {
	ConfigPath, Addr, Project string
	// MetricsAddr is where Prometheus may scrape. Without it, nothing listens.
	MetricsAddr string
	LogLevel    slog.Level

	PayPalEnv  string
	PayPal     paypal.Config
	MerchantID string

	AdminKeys, ServiceKeys, SweepKeys, WebhookSecrets []string
	FirestoreEmulator, AuthEmulator                   string
}

// ReadSettings reads the environment through getenv, and reports everything that is wrong with it.
func ReadSettings(getenv func(string) string) (Settings, error) {
	var faults []error
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	need := func(name string) string {
		if get(name) == "" {
			faults = append(faults, fmt.Errorf("%s is not set", name))
		}
		return get(name)
	}
	list := func(name string) []string {
		return strings.FieldsFunc(get(name), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	}
	s := Settings{
		ConfigPath: cmp.Or(get("TILL_CONFIG"), "till.yaml"), Addr: cmp.Or(get("TILL_ADDR"), "127.0.0.1:8080"), Project: need("GOOGLE_CLOUD_PROJECT"),
		PayPalEnv: cmp.Or(strings.ToLower(get("PAYPAL_ENV")), "sandbox"), MerchantID: need("PAYPAL_MERCHANT_ID"),
		PayPal:    paypal.Config{ClientID: need("PAYPAL_CLIENT_ID"), Secret: need("PAYPAL_CLIENT_SECRET"), WebhookID: get("PAYPAL_WEBHOOK_ID")},
		AdminKeys: list("TILL_ADMIN_KEY"), ServiceKeys: list("TILL_SERVICE_KEY"), SweepKeys: list("TILL_SWEEP_KEY"), WebhookSecrets: list("TILL_WEBHOOK_SECRET"),
		FirestoreEmulator: get("FIRESTORE_EMULATOR_HOST"), AuthEmulator: get("FIREBASE_AUTH_EMULATOR_HOST"),
	}
	if get("TILL_ADDR") == "" && get("PORT") != "" {
		s.Addr = ":" + get("PORT")
	}
	s.MetricsAddr = get("TILL_METRICS_ADDR")
	if s.LogLevel.UnmarshalText([]byte(cmp.Or(get("TILL_LOG_LEVEL"), "info"))) != nil {
		faults = append(faults, fmt.Errorf("TILL_LOG_LEVEL is %q, not debug, info, warn or error", get("TILL_LOG_LEVEL")))
	}
	switch s.PayPalEnv {
	case "sandbox":
		s.PayPal.BaseURL = cmp.Or(get("PAYPAL_BASE_URL"), paypal.SandboxURL)
	case "live":
		s.PayPal.BaseURL = paypal.LiveURL
		need("PAYPAL_WEBHOOK_ID") // Without it, chargebacks would go unnoticed until reconciliation.
	default:
		faults = append(faults, fmt.Errorf("PAYPAL_ENV is %q, not sandbox or live", s.PayPalEnv))
	}
	for _, standIn := range []string{"FIRESTORE_EMULATOR_HOST", "FIREBASE_AUTH_EMULATOR_HOST", "PAYPAL_BASE_URL"} {
		// The SDKs read these untrimmed, and the Auth emulator accepts unsigned tokens.
		if getenv(standIn) != "" && (!strings.HasPrefix(s.Project, "demo-") || s.PayPalEnv == "live") {
			faults = append(faults, fmt.Errorf("%s is accepted only for a project whose ID starts with demo-, and never with PAYPAL_ENV=live", standIn))
		}
	}
	return s, errors.Join(append(faults, s.checkKeys())...)
}

func (s Settings) checkKeys() error {
	variableOf := map[string]string{}
	for name, keys := range map[string][]string{"TILL_ADMIN_KEY": s.AdminKeys, "TILL_SERVICE_KEY": s.ServiceKeys, "TILL_SWEEP_KEY": s.SweepKeys} {
		for _, key := range keys {
			if len(key) < minKeyLength {
				return fmt.Errorf("each key in %s needs %d characters or more", name, minKeyLength)
			}
			if other := cmp.Or(variableOf[key], name); other != name {
				return fmt.Errorf("%s and %s must not share a key", min(name, other), max(name, other))
			}
			variableOf[key] = name
		}
	}
	return nil
}
