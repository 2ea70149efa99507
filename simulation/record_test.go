package simulation_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/till/till/tilltest"
)

// history is what a client did and was told, kept for the report of a failure.
type history struct {
	mu    sync.Mutex
	lines []string
}

func (h *history) note(at time.Time, format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lines = append(h.lines, stamp(at)+" "+fmt.Sprintf(format, args...))
}

func (h *history) String() string { return "\n    " + strings.Join(h.lines, "\n    ") }

func stamp(at time.Time) string { return at.UTC().Format(time.StampMilli) }

func describe(reply tilltest.Reply) string {
	if reply.Err != nil {
		return "no answer"
	}
	return fmt.Sprint(reply.Status, " ", reply.Problem().Code)
}

// figures count what a run did.
type figures struct {
	mu     sync.Mutex
	counts map[string]int
}

func (f *figures) add(name string, n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.counts == nil {
		f.counts = map[string]int{}
	}
	f.counts[name] += n
}

func (f *figures) String() (table string) {
	for _, name := range slices.Sorted(maps.Keys(f.counts)) {
		table += fmt.Sprintf("%8d %s\n", f.counts[name], name)
	}
	return table
}

// story sets an order's three histories side by side: the clients', PayPal's and Till's.
func (w *world) story(o *order) string {
	var timeline history
	stored := w.Inspect(o.id)
	for _, moment := range stored.Timeline {
		timeline.note(moment.At, "%s, by %s", moment.What, moment.By)
	}
	return fmt.Sprintf("\norder %s\n  the clients:%s\n  PayPal: %+v\n  Till: %s %s %+v%s",
		o.id, &o.history, w.PayPal.Payment(o.id), stored.Status, stored.Verdict, stored.Returns, &timeline)
}
