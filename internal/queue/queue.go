// Package queue is the durable retry queue and its dead-letter list. A task is stored in the same
// commit as its cause, runs at least once, and is removed only when it has succeeded.
package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/till/till/internal/store"
)

const (
	// firstPause is also the lease on a running task, so it outlasts a call to PayPal.
	firstPause = 30 * time.Second
	maxPause   = time.Hour
	// maxAttempts gives a passing failure about three days to pass.
	maxAttempts = 80
	atOnce      = 16
)

// Task is a piece of work. It has either a due time or, as a dead letter, a time of death.
type Task struct {
	ID        string    `firestore:"id"`
	Kind      string    `firestore:"kind"`
	Payload   string    `firestore:"payload"`
	OrderID   string    `firestore:"order_id,omitempty"`
	CreatedAt time.Time `firestore:"created_at"`
	Attempts  int       `firestore:"attempts,omitempty"`
	Replays   int       `firestore:"replays,omitempty"`
	Cause     string    `firestore:"cause,omitempty"`
	Due       time.Time `firestore:"due,omitempty"`
	DiedAt    time.Time `firestore:"died_at,omitempty"`
}

// Tasks holds waiting tasks and dead letters.
var Tasks = store.NewCollection[Task]("tasks")

// NewTask makes a task whose ID derives from its contents, so that a repeat is the same task.
func NewTask(kind, orderID string, payload any) Task {
	text, _ := json.Marshal(payload)
	return Task{ID: store.Digest(kind, string(text)), Kind: kind, Payload: string(text), OrderID: orderID}
}

func (t Task) scheduled(now time.Time) Task {
	t.CreatedAt, t.Due = now, now
	return t
}

// Add queues a task as part of a change that happens only once.
func Add(tx *store.Tx, task Task) { Tasks.Add(tx, task.ID, task.scheduled(tx.Now)) }

var (
	// ErrLasting makes the task a dead letter at once, when a handler's error wraps it.
	ErrLasting = errors.New("needs an operator")
	// ErrWaiting has the task tried again for as long as it takes.
	ErrWaiting = errors.New("still waiting")
)

type orderError struct {
	error
	orderID string
}

func (e orderError) Unwrap() error { return e.error }

// About has a handler's error, if there is one, name the order that its task turned out to concern.
func About(orderID string, err error) error {
	if err == nil {
		return nil
	}
	return orderError{err, orderID}
}

// Queue runs tasks. Any number of instances may run the same tasks.
type Queue struct {
	store    *store.Store
	log      *slog.Logger
	handlers map[string]func(context.Context, Task) error
	nudges   chan struct{}
}

// New makes a queue without handlers.
func New(s *store.Store, log *slog.Logger) *Queue {
	return &Queue{s, log, map[string]func(context.Context, Task) error{}, make(chan struct{}, 1)}
}

// Handle sets the handler of a kind of task, before the queue is used. It may run more than once
// for one task, even at the same time.
func Handle[P any](q *Queue, kind string, handle func(context.Context, Task, P) error) {
	q.handlers[kind] = func(ctx context.Context, task Task) error {
		var payload P
		if err := json.Unmarshal([]byte(task.Payload), &payload); err != nil {
			return fmt.Errorf("%w: %w", ErrLasting, err)
		}
		return handle(ctx, task, payload)
	}
}

// Submit stores a task and tries it at once. It fails only if the task may not have been stored.
func (q *Queue) Submit(ctx context.Context, task Task) error {
	stored, err := store.Run(ctx, q.store, []store.Key{Tasks.Key(task.ID)}, func(tx *store.Tx) (Task, error) {
		if earlier, found := Tasks.Get(tx, task.ID); found {
			return earlier, nil
		}
		return Tasks.Put(tx, task.ID, task.scheduled(tx.Now).leased(tx.Now)), nil
	})
	if err == nil {
		_ = q.Attempt(ctx, stored)
	}
	return err
}

// RunDue tries each task that is due or, with all set, each that is not dead. Kinds run side by
// side, so that a slow endpoint cannot hold up a refund. It gives the number of tasks tried, and
// fails only for the queue's own sake: a task's failure is kept with the task.
func (q *Queue) RunDue(ctx context.Context, all bool) (int, error) {
	var tried atomic.Int64
	var kinds errgroup.Group
	for kind := range q.handlers {
		kinds.Go(func() error {
			_, err := Tasks.EachDue(ctx, q.store, map[string]any{"kind": kind}, all, atOnce, func(seen Task) error {
				task, err := q.update(ctx, seen.ID, func(tx *store.Tx, task Task) (Task, bool) {
					return task.leased(tx.Now), task.Due.Equal(seen.Due)
				})
				if task.ID != "" {
					tried.Add(1)
					_ = q.Attempt(ctx, task)
				}
				return err
			})
			return err
		})
	}
	err := kinds.Wait()
	return int(tried.Load()), err
}

// Nudge tells whoever watches Nudges that a task may be due now.
func (q *Queue) Nudge() {
	select {
	case q.nudges <- struct{}{}:
	default:
	}
}

// Nudges yields after any number of calls to Nudge.
func (q *Queue) Nudges() <-chan struct{} { return q.nudges }

// Attempt runs a stored task, records how it went, and gives the handler's error.
func (q *Queue) Attempt(ctx context.Context, task Task) error {
	cause := q.handlers[task.Kind](ctx, task)
	if cause == nil {
		return q.Finish(ctx, task)
	}
	dead := errors.Is(cause, ErrLasting) || task.Attempts >= maxAttempts && !errors.Is(cause, ErrWaiting)
	if dead {
		q.log.ErrorContext(ctx, "task became a dead letter", "task_id", task.ID, "kind", task.Kind, "order_id", task.OrderID, "error", cause)
	}
	_, err := q.update(ctx, task.ID, func(tx *store.Tx, task Task) (Task, bool) {
		task.Cause = strings.ToValidUTF8(cause.Error(), "")
		if about, named := errors.AsType[orderError](cause); named {
			task.OrderID = about.orderID
		}
		if dead {
			task.Due, task.DiedAt = time.Time{}, tx.Now
		}
		return task, true
	})
	return errors.Join(cause, err)
}

// Finish removes a task whose work is done.
func (q *Queue) Finish(ctx context.Context, task Task) error {
	return store.Do(ctx, q.store, []store.Key{Tasks.Key(task.ID)}, func(tx *store.Tx) error {
		if _, found := Tasks.Get(tx, task.ID); found {
			Tasks.Delete(tx, task.ID)
		}
		return nil
	})
}

// update edits a task. It gives the zero Task if the task is gone or edit declines.
func (q *Queue) update(ctx context.Context, id string, edit func(*store.Tx, Task) (Task, bool)) (Task, error) {
	return store.Run(ctx, q.store, []store.Key{Tasks.Key(id)}, func(tx *store.Tx) (Task, error) {
		if task, found := Tasks.Get(tx, id); found {
			if task, ok := edit(tx, task); ok {
				return Tasks.Put(tx, id, task), nil
			}
		}
		return Task{}, nil
	})
}

// leased counts an attempt before it is made, so that a crash too is followed by a pause.
func (t Task) leased(now time.Time) Task {
	t.Due = now.Add(min(firstPause<<min(t.Attempts, 10), maxPause))
	t.Attempts++
	return t
}
