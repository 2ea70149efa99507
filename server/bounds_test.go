package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
)

func TestRateLimitFollowsItsClockInBoundedMemory(t *testing.T) {
	now := time.Now()
	limit := newRateLimit(2, time.Minute, ErrRateLimited, func() time.Time { return now })
	if err := errors.Join(limit.take("ana"), limit.take("ana")); err != nil {
		t.Fatal(err)
	}
	now = now.Add(20500 * time.Millisecond)
	if refusal, _ := errors.AsType[tooSoon](limit.take("ana")); refusal.seconds != 40 {
		t.Errorf("the wait is %d seconds, want 40", refusal.seconds)
	}
	now = now.Add(40 * time.Second)
	if limit.take("ana") != nil || limit.take("ana") == nil {
		t.Error("the wait must earn exactly one request")
	}
	for i := range rememberedAccounts + 10 {
		_ = limit.take(strconv.Itoa(i))
	}
	if limit.accounts.Len() != rememberedAccounts {
		t.Errorf("%d accounts are remembered", limit.accounts.Len())
	}
}

type watchedConn struct {
	net.Conn
	closed bool
}

func (c *watchedConn) Close() error {
	c.closed = true
	return nil
}

func TestAFullWaitingRoomClosesTheLongestWaiting(t *testing.T) {
	room := newWaitingRoom(2)
	working, slow, idle, newest := &watchedConn{}, &watchedConn{}, &watchedConn{}, &watchedConn{}
	room.track(working, http.StateActive)
	room.leave(working)
	room.track(slow, http.StateActive)
	room.track(idle, http.StateIdle)
	room.track(newest, http.StateNew)
	if working.closed || !slow.closed || idle.closed || newest.closed {
		t.Errorf("closed: working %t, slow %t, idle %t, newest %t", working.closed, slow.closed, idle.closed, newest.closed)
	}
}

func TestALongRouteOutlastsTheServersDeadlines(t *testing.T) {
	routes := echo.New()
	routes.GET("/", func(c echo.Context) error {
		return newLane(1, 1).serve(c, endpoint{timeout: time.Hour}, func(ctx context.Context, _ []byte) error {
			time.Sleep(50 * time.Millisecond)
			deadline, _ := ctx.Deadline()
			return c.String(http.StatusOK, time.Until(deadline).Round(time.Hour).String())
		})
	})
	web := httptest.NewUnstartedServer(nil)
	web.Config = NewHTTP(routes, slog.Default())
	web.Config.WriteTimeout = time.Millisecond
	web.Start()
	defer web.Close()
	response, err := web.Client().Get(web.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, _ := io.ReadAll(response.Body); string(body) != "1h0m0s" {
		t.Errorf("the work had %s", body)
	}
}
