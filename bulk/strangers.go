package bulk

import (
	"context"
	"fmt"
	"slices"

	"firebase.google.com/go/v4/auth"
)

// lookupSize is the most users that Firebase looks up in one call.
const lookupSize = 100

// Strangers are the rows of a file whose user Firebase Auth does not know. They are imported all the
// same, since accounts may move to Firebase later, but a mistyped ID leaves its owner without credits.
type Strangers struct {
	Count int
	// FirstRow and FirstID are the earliest of them.
	FirstRow int
	FirstID  string
}

func (s *Strangers) add(more Strangers) {
	if more.Count > 0 && (s.Count == 0 || more.FirstRow < s.FirstRow) {
		s.FirstRow, s.FirstID = more.FirstRow, more.FirstID
	}
	s.Count += more.Count
}

func (s Service) findStrangers(ctx context.Context, steps []step) (strangers Strangers, err error) {
	for some := range slices.Chunk(steps, lookupSize) {
		ids := make([]auth.UserIdentifier, len(some))
		for i, each := range some {
			ids[i] = auth.UIDIdentifier{UID: each.subject}
		}
		found, err := s.Auth.GetUsers(ctx, ids)
		if err != nil {
			return strangers, fmt.Errorf("looking the users up in Firebase Auth: %w", err)
		}
		for _, each := range some {
			if !slices.ContainsFunc(found.Users, func(user *auth.UserRecord) bool { return user.UID == each.subject }) {
				strangers.add(Strangers{1, each.row, each.subject})
			}
		}
	}
	return strangers, nil
}
