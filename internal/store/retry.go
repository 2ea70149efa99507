package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// maxFailures is how often one piece of work meets an outage before its caller is told.
const maxFailures = 5

// errUnreachable carries no gRPC code, which is what stops the client from retrying it.
var errUnreachable = errors.New("no answer from Firestore")

// withoutClientRetries leaves retries to the store. The client's own go on until the deadline,
// which would turn an outage into a pile of waiting requests instead of prompt refusals.
func withoutClientRetries() []grpc.DialOption {
	relabel := func(err error) error {
		switch code := status.Code(err); {
		case code == codes.Unavailable || code == codes.ResourceExhausted:
			return fmt.Errorf("%w: %s", errUnreachable, err.Error())
		case code == codes.Internal && strings.Contains(err.Error(), "error while marshaling"):
			// gRPC sent nothing, so the fault lies with the contents and not with the server.
			return status.Error(codes.InvalidArgument, err.Error())
		default:
			return err
		}
	}
	return []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			return relabel(invoke(ctx, method, request, reply, conn, opts...))
		}),
		grpc.WithChainStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			stream, err := open(ctx, desc, conn, method, opts...)
			return stream, relabel(err)
		}),
	}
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
