// Package paypal is Till's client for PayPal: orders, captures, refunds, disputes, transaction
// search and webhook signatures. It keeps no names, emails or addresses.
//
// It repeats a call only after a 401, because only the caller knows what else is safe to repeat.
package paypal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/plutov/paypal/v4"
	"golang.org/x/sync/singleflight"
)

// The addresses of PayPal's two environments.
const (
	LiveURL    = sdk.APIBaseLive
	SandboxURL = sdk.APIBaseSandBox
)

const (
	defaultTimeout  = 10 * time.Second
	idleConnections = 512
)

// Config names a PayPal app.
type Config struct {
	BaseURL, ClientID, Secret string
	// WebhookID is the ID of the app's subscription. Without it no event verifies.
	WebhookID string
	// Timeout bounds one call, with any wait for a token. The default is 10 seconds.
	Timeout time.Duration
	// Transport replaces the pool of connections.
	Transport http.RoundTripper
}

// Client is safe for concurrent use.
type Client struct {
	config       Config
	pool         http.RoundTripper
	telemetry    telemetry
	token        atomic.Pointer[token]
	tokenFetch   singleflight.Group
	certificates *certificates
}

// New checks the configuration. It does not call PayPal.
func New(config Config) (*Client, error) {
	config.BaseURL = strings.TrimRight(config.BaseURL, "/")
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	base, err := url.Parse(config.BaseURL)
	switch {
	case err != nil || base.Host == "" || base.User != nil || (base.Scheme != "https" && base.Scheme != "http"):
		return nil, errors.New("PayPal's base URL must look like " + SandboxURL)
	case config.ClientID == "" || config.Secret == "":
		return nil, errors.New("a PayPal client ID and secret are required")
	case config.WebhookID != "" && !validName(config.WebhookID):
		return nil, fmt.Errorf("%q is not a PayPal webhook ID", config.WebhookID)
	}
	client := &Client{config: config, pool: config.Transport}
	if client.pool == nil {
		client.pool = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			MaxIdleConnsPerHost: idleConnections,
			IdleConnTimeout:     90 * time.Second,
			TLSHandshakeTimeout: config.Timeout,
		}
	}
	if client.telemetry, err = newTelemetry(); err != nil {
		return nil, err
	}
	if client.certificates, err = newCertificates(base, client.download); err != nil {
		return nil, err
	}
	return client, nil
}

// request is one call to the API. With a body it is a POST.
type request struct {
	operation, path, requestID string
	body                       any
}

// call decodes PayPal's answer into reply and returns its debug ID.
func (c *Client) call(ctx context.Context, r request, reply any) (debugID string, err error) {
	return c.observe(ctx, r.operation, func(ctx context.Context, library *sdk.Client) error {
		for renewed := false; ; renewed = true {
			token, err := c.currentToken(ctx)
			if err != nil {
				return err
			}
			err = r.send(ctx, library, token, reply)
			if renewed || asError(err).Status != http.StatusUnauthorized {
				return err
			}
			// A caller whose 401 arrives late must not drop the token that another has just fetched.
			c.token.CompareAndSwap(token, nil)
		}
	})
}

// send avoids the library's SendWithAuth, which fetches tokens under a lock that ignores contexts,
// and keeps a revoked token until it expires.
func (r request) send(ctx context.Context, library *sdk.Client, token *token, reply any) error {
	method := http.MethodGet
	if r.body != nil {
		method = http.MethodPost
	}
	outgoing, err := library.NewRequest(ctx, method, library.APIBase+r.path, r.body)
	if err != nil {
		return err
	}
	outgoing.Header.Set("Authorization", token.authorization)
	if r.body != nil {
		outgoing.Header.Set("Prefer", "return=representation")
	}
	if r.requestID != "" {
		outgoing.Header.Set("PayPal-Request-Id", r.requestID)
	}
	return library.Send(outgoing, reply)
}

// observe runs one timed and traced operation. Each gets a library client of its own over the shared
// connections, because the library writes its fields without a lock.
func (c *Client) observe(ctx context.Context, operation string, run func(context.Context, *sdk.Client) error) (debugID string, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	ctx, finish := c.telemetry.start(ctx, operation)
	exchange := &exchange{pool: c.pool}
	err = run(ctx, &sdk.Client{
		Client:   &http.Client{Transport: exchange},
		ClientID: c.config.ClientID,
		Secret:   c.config.Secret,
		APIBase:  c.config.BaseURL,
	})
	finish(exchange.status, exchange.debugID, err)
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.DebugID, refusal
	}
	if err != nil {
		return exchange.debugID, fmt.Errorf("PayPal %s: %w", operation, err)
	}
	return exchange.debugID, nil
}

// resource is a reply's wire form, which can be read as a T.
type resource[T any] interface {
	read(debugID string) (T, error)
}

// fetch makes a call and reads its reply, whose wire form is W.
func fetch[W resource[T], T any](ctx context.Context, c *Client, r request) (T, error) {
	var wire W
	var none T
	debugID, err := c.call(ctx, r, &wire)
	if err != nil {
		return none, err
	}
	value, err := wire.read(debugID)
	if err != nil {
		return none, fmt.Errorf("PayPal %s: %w (debug ID %q): %w", r.operation, errUnreadable, debugID, err)
	}
	return value, nil
}
