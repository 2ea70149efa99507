package store

import "context"

// CheckBinding refuses what Bind would refuse, but records nothing.
func (s *Store) CheckBinding(ctx context.Context, want Identity) (bound bool, err error) {
	if err := s.refuseStrangers(ctx); err != nil {
		return false, err
	}
	have, bound, err := identities.Read(ctx, s, identityID)
	if err != nil || !bound {
		return false, err
	}
	return true, have.refuseOther(want)
}

// Try runs a query for one document, to learn whether Firestore has an index for it.
func (s *Store) Try(ctx context.Context, collection string, q Query) error {
	_, err := s.query(ctx, &kind{name: collection}, q, nil, 1)
	return err
}
