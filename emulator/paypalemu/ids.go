package paypalemu

import (
	"fmt"
	"math/rand/v2"
)

// idLength is shared by PayPal's order, capture and refund IDs.
const idLength = 17

// NumberIDs counts orders, captures, refunds, reversals and disputes from here on, as in
// ORDER000000000001, so that the same calls to another emulator give the same IDs.
func (s *Server) NumberIDs() {
	s.locked(func() {
		if s.numbered == nil {
			s.numbered = map[string]int{}
		}
	})
}

// name gives the ID of the next thing of a kind.
func (s *Server) name(kind string) string {
	if s.numbered == nil {
		return newID()
	}
	s.numbered[kind]++
	return fmt.Sprintf("%s%0*d", kind, idLength-len(kind), s.numbered[kind])
}

func newID() string { return randomText(idLength) }

// randomText draws on the alphabet of PayPal's account IDs.
func randomText(length int) string {
	const alphabet = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[rand.IntN(len(alphabet))]
	}
	return string(text)
}
