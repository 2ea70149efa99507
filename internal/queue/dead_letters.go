package queue

import (
	"context"
	"time"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/store"
)

// ErrUnknown refuses anything that is not a dead letter.
var ErrUnknown = fault.NotFound("dead_letter_unknown", "There is no such dead letter.")

// DeadLetter reads a task that needs an operator.
func (q *Queue) DeadLetter(ctx context.Context, id string) (Task, error) {
	task, _, err := Tasks.Read(ctx, q.store, id)
	if err == nil && task.DiedAt.IsZero() {
		return Task{}, ErrUnknown
	}
	return task, err
}

// Replay gives a dead letter a new life and tries it at once. It returns the task unless that
// finished it.
func (q *Queue) Replay(ctx context.Context, id string) (left Task, found bool, err error) {
	dead, err := q.DeadLetter(ctx, id)
	if err != nil {
		return left, false, err
	}
	if q.handlers[dead.Kind] == nil {
		return left, false, ErrUnknown
	}
	task, err := q.update(ctx, id, func(tx *store.Tx, task Task) (Task, bool) {
		task.DiedAt, task.Attempts, task.Replays = time.Time{}, 0, dead.Replays+1
		return task.leased(tx.Now), true
	})
	if err != nil || task.ID == "" {
		return left, false, err
	}
	_ = q.Attempt(ctx, task)
	return Tasks.Read(ctx, q.store, id)
}

// DeadLetters lists the tasks that need an operator, newest first.
func (q *Queue) DeadLetters(ctx context.Context, cursor string, limit int) (store.Page[Task], error) {
	return Tasks.Page(ctx, q.store, store.Query{OrderBy: "died_at", Descending: true, Spread: true}, cursor, limit)
}
