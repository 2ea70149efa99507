package checkout

import (
	"context"

	"github.com/till/till/internal/store"
)

// ReturnDeadClaim gives back the claim of an order that is neither paid nor being paid. Every step
// that ends an attempt does that itself, so only reconciliation has cause to call this.
func (s *Service) ReturnDeadClaim(ctx context.Context, id string, by Actor) error {
	_, err := s.change(ctx, id, nil, func(tx *store.Tx, order *Order) (bool, error) {
		if order.Claim == nil || order.Verdict == Granted || order.Status == Capturing || order.Status == Pending {
			return false, nil
		}
		order.release(tx)
		order.note(tx, "claim returned", cause{by: by})
		return true, nil
	})
	return err
}
