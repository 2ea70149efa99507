package checkout

import (
	"context"

	"github.com/till/till/credits"
	"github.com/till/till/internal/store"
)

// DeleteUser closes a user's account and unpaid orders, and removes free text about them. A payment
// that is under way is refunded when it arrives. It can be run again after an interruption.
func (s *Service) DeleteUser(ctx context.Context, userID string) error {
	if err := (credits.Service{Store: s.Store}).DeleteAccount(ctx, userID); err != nil {
		return err
	}
	_, err := Orders.Each(ctx, s.Store, store.Query{Where: map[string]any{"user_id": userID}}, sweptAtOnce, func(seen Order) error {
		_, err := s.change(ctx, seen.ID, nil, func(tx *store.Tx, order *Order) (bool, error) {
			order.Reference, order.Description = "", ""
			if order.Open() {
				order.close(tx, Failed, credits.ErrDeleted, cause{by: ByApp})
			}
			return true, nil
		})
		return err
	})
	return err
}
