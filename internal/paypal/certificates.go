package paypal

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	sdk "github.com/plutov/paypal/v4"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

const (
	certificatesPath    = "/v1/notifications/certs/"
	maxCertificateBytes = 64 << 10
	cachedCertificates  = 32

	// Anyone can name a certificate, while PayPal uses one for months, so downloads are rationed.
	downloadBurst    = 10
	downloadInterval = time.Second
)

// certificates holds PayPal's signing certificates. One is trusted for where it came from: PayPal's
// own host, over TLS.
type certificates struct {
	origins   []string
	download  func(ctx context.Context, address string) ([]byte, error)
	cache     *lru.Cache[string, *x509.Certificate]
	downloads singleflight.Group
	ration    *rate.Limiter
}

func newCertificates(base *url.URL, download func(context.Context, string) ([]byte, error)) (*certificates, error) {
	cache, err := lru.New[string, *x509.Certificate](cachedCertificates)
	return &certificates{
		origins:  certificateOrigins(base),
		download: download,
		cache:    cache,
		ration:   rate.NewLimiter(rate.Every(downloadInterval), downloadBurst),
	}, err
}

func certificateOrigins(base *url.URL) []string {
	switch origin := base.Scheme + "://" + base.Host; origin {
	case LiveURL:
		return []string{LiveURL, "https://api.paypal.com"}
	case SandboxURL:
		return []string{SandboxURL, "https://api.sandbox.paypal.com"}
	default:
		return []string{origin}
	}
}

// listed compares plain text, so that no difference between URL parsers can matter.
func listed(origins []string, address string) bool {
	origin, name, _ := strings.Cut(address, certificatesPath)
	return slices.Contains(origins, origin) && validName(name)
}

func (c *certificates) key(ctx context.Context, address string) (*rsa.PublicKey, error) {
	if !listed(c.origins, address) {
		return nil, fmt.Errorf("%w: its certificate is not at PayPal's address", ErrBadSignature)
	}
	certificate, cached := c.cache.Get(address)
	if !cached {
		var err error
		certificate, err = share(ctx, &c.downloads, address, func(ctx context.Context) (*x509.Certificate, error) {
			return c.load(ctx, address)
		})
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrCertificateUnavailable, err)
		}
	}
	key, isRSA := certificate.PublicKey.(*rsa.PublicKey)
	if !isRSA || !current(certificate) {
		// PayPal may put a renewed certificate at the same address.
		c.cache.Remove(address)
		return nil, fmt.Errorf("%w: its certificate is out of date or has no RSA key", ErrBadSignature)
	}
	return key, nil
}

func current(certificate *x509.Certificate) bool {
	now := time.Now()
	return !now.Before(certificate.NotBefore) && !now.After(certificate.NotAfter)
}

func (c *certificates) load(ctx context.Context, address string) (*x509.Certificate, error) {
	if certificate, cached := c.cache.Get(address); cached {
		return certificate, nil
	}
	if !c.ration.Allow() {
		return nil, errors.New("too many unknown certificates were named just now")
	}
	chain, err := c.download(ctx, address)
	if err != nil {
		return nil, err
	}
	if len(chain) > maxCertificateBytes {
		return nil, fmt.Errorf("it is larger than %d bytes", maxCertificateBytes)
	}
	leaf, _ := pem.Decode(chain)
	if leaf == nil {
		return nil, errors.New("it is not in PEM form")
	}
	certificate, err := x509.ParseCertificate(leaf.Bytes)
	if err != nil {
		return nil, err
	}
	c.cache.Add(address, certificate)
	return certificate, nil
}

// download sends no credentials.
func (c *Client) download(ctx context.Context, address string) (body []byte, err error) {
	_, err = c.observe(ctx, "get_certificate", func(ctx context.Context, library *sdk.Client) error {
		request, err := library.NewRequest(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		// The library's Send would ask for JSON.
		response, err := library.Client.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxCertificateBytes+1))
		return err
	})
	return body, err
}
