package checkout

import (
	"context"
	"encoding/json"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/queue"
	"github.com/till/till/internal/store"
)

// ErrRefundOwed keeps money that is owed, or may have left, from being forgotten.
var ErrRefundOwed = fault.Conflict("refund_still_owed", "This refund is still owed or undecided, so it can only be replayed.")

// Dismiss removes a dead letter that no replay can finish, and says so on its order's timeline.
func (s *Service) Dismiss(ctx context.Context, id string, by Actor) (queue.Task, error) {
	dead, err := s.Queue.DeadLetter(ctx, id)
	if err != nil {
		return dead, err
	}
	err = store.Do(ctx, s.Store, []store.Key{queue.Tasks.Key(id)}, func(tx *store.Tx) error {
		task, found := queue.Tasks.Get(tx, id)
		if !found {
			return nil
		}
		if task.DiedAt.IsZero() {
			return queue.ErrUnknown
		}
		queue.Tasks.Delete(tx, id)
		return noteDismissal(tx, task, by)
	})
	if err == nil {
		s.Log.WarnContext(ctx, "a dead letter was dismissed", "task_id", id, "kind", dead.Kind, "order_id", dead.OrderID, "cause", dead.Cause, "by", by)
	}
	return dead, err
}

func noteDismissal(tx *store.Tx, task queue.Task, by Actor) error {
	if task.OrderID == "" {
		return nil
	}
	order, ours := Orders.Get(tx, task.OrderID)
	if !ours {
		return nil
	}
	if task.Kind == refundTask {
		var job refundJob
		_ = json.Unmarshal([]byte(task.Payload), &job)
		if refund, _ := order.refundFor(job.Request); refund.Status != Denied || job.Request == automatic {
			return ErrRefundOwed
		}
	}
	order.note(tx, "dead letter dismissed: "+task.Kind, cause{by: by})
	Orders.Put(tx, order.ID, order)
	return nil
}
