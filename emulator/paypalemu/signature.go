package paypalemu

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"hash/crc32"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"
)

const certificatePath = "/v1/notifications/certs/"

type signer struct {
	key         *rsa.PrivateKey
	id          string
	certificate string
}

// sharedSigner is made on first use and once per process, because an RSA key is slow to generate.
// Its ID follows the key, so a listener's cached certificate is never stale after a restart.
var sharedSigner = sync.OnceValue(func() signer {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "messageverificationcerts.sandbox.paypal.com", Organization: []string{"Local PayPal emulator"}},
		// Wide enough for any clock that a test sets.
		NotBefore: time.Unix(0, 0),
		NotAfter:  time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	sum := sha256.Sum256(der)
	return signer{
		key:         key,
		id:          fmt.Sprintf("CERT-%x-%x-%x", sum[:4], sum[4:8], sum[8:12]),
		certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
	}
})

// must is for cryptography on fixed parameters, which cannot fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func getCertificate(c *call) (reply, error) {
	if c.id != sharedSigner().id {
		return reply{}, notFound()
	}
	return reply{http.StatusOK, document{"application/x-pem-file", sharedSigner().certificate}}, nil
}

// SignWebhook returns the headers that PayPal would send with that body to that subscription.
// Pass [WebhookID] for a genuine delivery, and another ID for a misaddressed one.
func (s *Server) SignWebhook(body []byte, webhookID string) http.Header {
	id, sent := uuid.NewString(), stamp(s.Now())
	digest := sha256.Sum256(fmt.Appendf(nil, "%s|%s|%s|%d", id, sent, webhookID, crc32.ChecksumIEEE(body)))
	signature := must(rsa.SignPKCS1v15(nil, sharedSigner().key, crypto.SHA256, digest[:]))
	return http.Header{
		"Content-Type":             {"application/json"},
		"Paypal-Auth-Algo":         {"SHA256withRSA"},
		"Paypal-Auth-Version":      {"v2"},
		"Paypal-Cert-Url":          {s.URL + certificatePath + sharedSigner().id},
		"Paypal-Transmission-Id":   {id},
		"Paypal-Transmission-Sig":  {base64.StdEncoding.EncodeToString(signature)},
		"Paypal-Transmission-Time": {sent},
	}
}
