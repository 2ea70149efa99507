package paypal

import (
	"context"
	"errors"
	"time"

	sdk "github.com/plutov/paypal/v4"
	"golang.org/x/sync/singleflight"
)

// renewalMargin keeps a token from expiring on its way to PayPal.
const renewalMargin = time.Minute

type token struct {
	authorization string
	renewAt       time.Time
}

func (t *token) fresh() bool { return t != nil && time.Now().Before(t.renewAt) }

// CheckCredentials asks PayPal whether it accepts the client ID and secret now.
func (c *Client) CheckCredentials(ctx context.Context) error {
	_, err := c.fetchToken(ctx)
	return err
}

func (c *Client) currentToken(ctx context.Context) (*token, error) {
	if current := c.token.Load(); current.fresh() {
		return current, nil
	}
	return share(ctx, &c.tokenFetch, "", func(ctx context.Context) (*token, error) {
		if current := c.token.Load(); current.fresh() {
			return current, nil
		}
		return c.fetchToken(ctx)
	})
}

func (c *Client) fetchToken(ctx context.Context) (*token, error) {
	var fetched *token
	_, err := c.observe(ctx, "get_token", func(ctx context.Context, library *sdk.Client) error {
		reply, err := library.GetAccessToken(ctx)
		if err != nil {
			return err
		}
		if reply.Token == "" {
			return errors.New("the reply holds no token")
		}
		life := time.Duration(reply.ExpiresIn) * time.Second
		fetched = &token{"Bearer " + reply.Token, time.Now().Add(life - min(renewalMargin, life/2))}
		c.token.Store(fetched)
		return nil
	})
	return fetched, err
}

// share runs one load for all concurrent callers with the same key. A caller that gives up leaves
// at once, and the load goes on for the others.
func share[T any](ctx context.Context, group *singleflight.Group, key string, load func(context.Context) (T, error)) (T, error) {
	done := group.DoChan(key, func() (any, error) { return load(context.WithoutCancel(ctx)) })
	select {
	case result := <-done:
		value, _ := result.Val.(T)
		return value, result.Err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
