package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	headerTimeout = 5 * time.Second
	// readTimeout covers the headers and the body.
	readTimeout = 10 * time.Second
	// workTimeout ends before the 60 seconds of Firebase Hosting's proxy.
	workTimeout  = 55 * time.Second
	replyTimeout = 10 * time.Second
	// idleTimeout outlasts the 10 minutes for which a load balancer may reuse a connection.
	idleTimeout = 620 * time.Second
	maxHeader   = 16 << 10
	// maxWaiting bounds the connections that have no request at work.
	maxWaiting = 4096
)

// NewHTTP makes the web server for a handler, with bounds on how long and how much a client can hold.
func NewHTTP(handler http.Handler, log *slog.Logger) *http.Server {
	room := newWaitingRoom(maxWaiting)
	return &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), MaxHeaderBytes: maxHeader,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: readTimeout + workTimeout + replyTimeout, IdleTimeout: idleTimeout,
		ConnState: room.track,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, leaveRoomKey{}, func() { room.leave(conn) })
		},
	}
}

// waitingRoom holds the connections that are idle or still sending. When it is full it closes the one
// that has waited longest: refusing the newest would let slow clients lock everyone else out.
type waitingRoom struct {
	size  int
	mu    sync.Mutex
	conns *simplelru.LRU[net.Conn, struct{}]
}

func newWaitingRoom(size int) *waitingRoom {
	conns, _ := simplelru.NewLRU[net.Conn, struct{}](size+1, nil)
	return &waitingRoom{size: size, conns: conns}
}

func (r *waitingRoom) track(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed || state == http.StateHijacked {
		r.leave(conn)
	} else if oldest := r.enter(conn); oldest != nil {
		_ = oldest.Close()
	}
}

func (r *waitingRoom) enter(conn net.Conn) (displaced net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns.Add(conn, struct{}{})
	if r.conns.Len() > r.size {
		displaced, _, _ = r.conns.RemoveOldest()
	}
	return displaced
}

func (r *waitingRoom) leave(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns.Remove(conn)
}

type leaveRoomKey struct{}

// keepConnection takes a request's connection out of the waiting room until it has been answered.
func keepConnection(ctx context.Context) {
	if leave, found := ctx.Value(leaveRoomKey{}).(func()); found {
		leave()
	}
}
