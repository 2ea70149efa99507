// Package store is the only user of the Firestore client. It runs changes: pure functions over
// named documents. Changes that wait at the same time share one read and one atomic commit, which
// takes no read locks and succeeds only if no document that it relied on has moved.
package store

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"github.com/till/till/internal/fault"
)

var (
	// ErrUnavailable says nothing about whether a change was committed.
	ErrUnavailable = fault.Unavailable("database_unavailable", "The database did not answer. Please try again.")
	// ErrBusy refuses work before any of it is done.
	ErrBusy = fault.Unavailable("overloaded", "The server is too busy. Please try again.")
)

const (
	// maxWaiting bounds the memory that queued changes and reads can hold.
	maxWaiting = 8192
	// callTimeout ends a call that Firestore neither answers nor refuses.
	callTimeout = 10 * time.Second
	// connections keeps concurrent calls under the front end's limit of streams on one connection.
	connections = 4
)

// Options say where the database is.
type Options struct {
	Project      string
	Database     string
	EmulatorHost string
	Now          func() time.Time
	Dial         []grpc.DialOption
}

// Store is one instance's connection to Till's database.
type Store struct {
	client  *firestore.Client
	now     func() time.Time
	waiting atomic.Int64
	memory  memory
	writer  *scheduler
	reader  reader
}

// Open connects lazily: the first call shows whether the database is there.
func Open(ctx context.Context, opts Options) (*Store, error) {
	clientOptions, err := opts.clientOptions()
	if err != nil {
		return nil, err
	}
	client, err := firestore.NewClientWithDatabase(ctx, opts.Project, opts.Database, clientOptions...)
	if err != nil {
		return nil, fmt.Errorf("connecting to Firestore: %w", err)
	}
	s := &Store{client: client, now: opts.Now, memory: newMemory()}
	if s.now == nil {
		s.now = time.Now
	}
	s.writer = &scheduler{run: s.commit, isContested: s.isContested, holders: map[address]*batch{}}
	return s, nil
}

// Close ends the connection. Changes still waiting fail with ErrUnavailable.
func (s *Store) Close() error { return s.client.Close() }

// Now is the shop's clock, at the precision that Firestore keeps.
func (s *Store) Now() time.Time { return s.now().UTC().Truncate(time.Microsecond) }

// enter takes a place among the waiting callers. The caller gives it back with leave.
func (s *Store) enter() error {
	if s.waiting.Add(1) > maxWaiting {
		s.leave()
		return ErrBusy
	}
	return nil
}

func (s *Store) leave() { s.waiting.Add(-1) }

func (opts Options) clientOptions() ([]option.ClientOption, error) {
	dial := append(append(withoutClientRetries(), reconnectPromptly()), opts.Dial...)
	if opts.EmulatorHost == "" {
		// Without pings, a connection that died silently takes calls until TCP gives up, after many
		// minutes. The interval is that of Google's Python client.
		dial = append(dial, grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second, Timeout: callTimeout}))
		options := []option.ClientOption{option.WithGRPCConnectionPool(connections)}
		for _, each := range dial {
			options = append(options, option.WithGRPCDialOption(each))
		}
		return options, nil
	}
	// The client ignores dial options for an emulator unless it is handed the connection.
	conn, err := grpc.NewClient("passthrough:///"+opts.EmulatorHost, append(dial,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithPerRPCCredentials(emulatorOwner{}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))...)
	if err != nil {
		return nil, fmt.Errorf("connecting to the Firestore emulator: %w", err)
	}
	return []option.ClientOption{option.WithGRPCConn(conn)}, nil
}

// emulatorOwner bypasses security rules, as a service account does in production.
type emulatorOwner struct{}

func (emulatorOwner) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer owner"}, nil
}

func (emulatorOwner) RequireTransportSecurity() bool { return false }
