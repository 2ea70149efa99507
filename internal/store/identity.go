package store

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/firestore"
)

// Identity is whose money a database records.
type Identity struct {
	PayPalEnv  string `firestore:"paypal_env"`
	MerchantID string `firestore:"merchant_id"`
	// Shop marks this database's invoices among the others on one PayPal account.
	Shop string `firestore:"shop"`
}

var identities = NewCollection[Identity]("till")

const identityID = "identity"

// Bind records the identity on first use, and gives the recorded one. It refuses a database of
// another PayPal environment or merchant, so that sandbox money never buys real credits, and one
// that holds another program's collections, whose security rules might open Till's documents too.
func (s *Store) Bind(ctx context.Context, want Identity) (Identity, error) {
	if err := s.refuseStrangers(ctx); err != nil {
		return want, err
	}
	return Run(ctx, s, []Key{identities.Key(identityID)}, func(tx *Tx) (Identity, error) {
		have, found := identities.Get(tx, identityID)
		if !found {
			return identities.Put(tx, identityID, want), nil
		}
		return have, have.refuseOther(want)
	})
}

func (s *Store) refuseStrangers(ctx context.Context) error {
	collections, err := fetch(ctx, func(ctx context.Context) ([]*firestore.CollectionRef, error) {
		return s.client.Collections(ctx).GetAll()
	})
	for _, collection := range collections {
		if !declared[collection.ID] {
			return fmt.Errorf("the database holds the collection %q, which is not Till's: give Till a database of its own", collection.ID)
		}
	}
	return err
}

func (i Identity) refuseOther(want Identity) error {
	if i.PayPalEnv != want.PayPalEnv || i.MerchantID != want.MerchantID {
		return fmt.Errorf("the database was first used with PayPal %s merchant %s, not %s merchant %s: give each its own database",
			i.PayPalEnv, i.MerchantID, want.PayPalEnv, want.MerchantID)
	}
	return nil
}

// ReadTime is the present by Firestore's clock: a snapshot at it holds every commit so far.
func (s *Store) ReadTime(ctx context.Context) (time.Time, error) {
	snapshots, err := fetch(ctx, func(ctx context.Context) ([]*firestore.DocumentSnapshot, error) {
		return s.client.GetAll(ctx, []*firestore.DocumentRef{s.ref(identities.Key(identityID).address)})
	})
	if err != nil {
		return time.Time{}, err
	}
	return snapshots[0].ReadTime, nil
}
