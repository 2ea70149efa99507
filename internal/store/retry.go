package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc"
	reconnect "google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// maxFailures is how often one piece of work meets an outage before its caller is told.
const maxFailures = 5

// errUnreachable carries no gRPC code, which is what stops the client from retrying it.
var errUnreachable = errors.New("no answer from Firestore")

// withoutClientRetries leaves retries to the store. The client's own go on until the deadline,
// which would turn an outage into a pile of waiting requests instead of prompt refusals. It would
// also finish a broken read at a later time, and so join documents that never stood together.
func withoutClientRetries() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			return relabel(invoke(ctx, method, request, reply, conn, opts...))
		}),
		grpc.WithChainStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			stream, err := open(ctx, desc, conn, method, opts...)
			if err != nil {
				return nil, relabel(err)
			}
			return relabelledStream{stream}, nil
		}),
	}
}

type relabelledStream struct{ grpc.ClientStream }

func (s relabelledStream) RecvMsg(reply any) error { return relabel(s.ClientStream.RecvMsg(reply)) }

func relabel(err error) error {
	switch status.Code(err) {
	case codes.Unavailable, codes.ResourceExhausted, codes.DeadlineExceeded, codes.Internal:
		if strings.Contains(err.Error(), "error while marshaling") {
			// gRPC sent nothing, so the fault lies with the contents and not with the server.
			return status.Error(codes.InvalidArgument, err.Error())
		}
		return fmt.Errorf("%w: %s", errUnreachable, err.Error())
	default:
		return err
	}
}

// reconnectPromptly replaces gRPC's pauses of up to two minutes, through which every call would
// go on failing after an outage has ended.
func reconnectPromptly() grpc.DialOption {
	pauses := reconnect.DefaultConfig
	pauses.BaseDelay, pauses.MaxDelay = 100*time.Millisecond, time.Second
	return grpc.WithConnectParams(grpc.ConnectParams{Backoff: pauses, MinConnectTimeout: callTimeout})
}

// fetch runs a read, with a deadline, and tries again briefly after a passing failure.
func fetch[R any](ctx context.Context, read func(context.Context) (R, error)) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval = 25 * time.Millisecond
	result, err := backoff.Retry(ctx, func() (R, error) {
		result, err := read(ctx)
		switch status.Code(err) {
		case codes.FailedPrecondition, codes.InvalidArgument, codes.NotFound, codes.PermissionDenied, codes.Unauthenticated:
			return result, backoff.Permanent(err)
		default:
			return result, err
		}
	}, backoff.WithBackOff(pause), backoff.WithMaxTries(maxFailures))
	if err != nil {
		return result, unavailable(err)
	}
	return result, nil
}

func unavailable(cause error) error { return fmt.Errorf("%w (%w)", ErrUnavailable, cause) }
