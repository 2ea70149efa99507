package paypalemu

import "time"

// How long PayPal remembers a PayPal-Request-Id.
const (
	orderKeyLifetime  = 6 * time.Hour
	refundKeyLifetime = 45 * 24 * time.Hour
)

// requestKey leaves out the target, so a request ID reused for another order gets the first one's reply.
type requestKey struct {
	op Op
	id string
}

// replay points at what an earlier request made, because a repeat shows its latest state.
type replay struct {
	until   time.Time
	order   *order
	refund  *refund
	refusal error
}

func (s *Server) remember(c *call, lifetime time.Duration, result replay) {
	if key := c.key(); key.id != "" {
		result.until = s.Now().Add(lifetime)
		s.replays[key] = result
	}
}

func (s *Server) recall(c *call) (replay, bool) {
	earlier, ok := s.replays[c.key()]
	return earlier, ok && s.Now().Before(earlier.until)
}

func checkOrderKey(c *call) error { return checkLength("PayPal-Request-Id", c.key().id, 108) }
