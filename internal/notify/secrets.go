package notify

import (
	"encoding/base64"
	"errors"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// minSecret is the least that Standard Webhooks allows, in bytes.
const minSecret = 24

// CheckSecrets refuses the secrets that New would refuse.
func CheckSecrets(endpoints []Endpoint, secrets []string) error {
	_, err := signersFor(endpoints, secrets)
	return err
}

func signersFor(endpoints []Endpoint, secrets []string) (signers []*standardwebhooks.Webhook, err error) {
	if len(endpoints) > 0 && len(secrets) == 0 {
		return nil, errors.New("webhooks are configured, so TILL_WEBHOOK_SECRET must be set")
	}
	for _, secret := range secrets {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) < minSecret {
			return nil, errors.New("TILL_WEBHOOK_SECRET must be whsec_ followed by 24 or more random bytes in base64")
		}
		signer, err := standardwebhooks.NewWebhookRaw(key)
		if err != nil {
			return nil, err
		}
		signers = append(signers, signer)
	}
	return signers, nil
}
