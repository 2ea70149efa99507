// Package firestoreemu provides a local Firestore: it joins a running emulator, starts Google's, or
// serves a small embedded one. Its Tap counts, delays and breaks a client's calls to any of them.
package firestoreemu

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/till/till"
	"github.com/till/till/emulator/firestoreemu/internal/memstore"
)

// Kind says where an emulator came from.
type Kind string

// The kinds of emulator.
const (
	Joined   Kind = "joined"   // already running, named by FIRESTORE_EMULATOR_HOST
	Google   Kind = "google"   // Google's, started as a child process
	Embedded Kind = "embedded" // served from this process
)

// joinTimeout leaves a cold JVM on a busy machine time for its first answer.
const joinTimeout = 20 * time.Second

// Emulator is a running local Firestore.
type Emulator struct {
	Host string // host:port
	Kind Kind

	description string
	stop        func()
	stopOnce    sync.Once
}

// Start joins the emulator named by FIRESTORE_EMULATOR_HOST, else starts Google's, else the embedded
// one. TILL_FIRESTORE=embedded always takes the embedded one, and TILL_FIRESTORE=google never does.
// The context bounds the start alone: the emulator runs until Close.
func Start(ctx context.Context) (*Emulator, error) {
	forced := Kind(os.Getenv("TILL_FIRESTORE"))
	if forced == Embedded {
		return StartEmbedded()
	}
	if forced != "" && forced != Google {
		return nil, fmt.Errorf("TILL_FIRESTORE is %q, but must be google, embedded or unset", forced)
	}
	if host := os.Getenv("FIRESTORE_EMULATOR_HOST"); host != "" {
		return join(ctx, host)
	}
	emulator, googleErr := StartGoogle(ctx)
	if googleErr == nil || forced == Google || ctx.Err() != nil {
		return emulator, googleErr
	}
	emulator, err := StartEmbedded()
	if err != nil {
		return nil, err
	}
	reason, _, _ := strings.Cut(googleErr.Error(), "\n")
	emulator.description += " (" + reason + ")"
	return emulator, nil
}

// StartEmbedded serves an in-memory Firestore that knows only the calls Till makes. Like production,
// it refuses a query that firestore.indexes.json does not cover.
func StartEmbedded() (*Emulator, error) { return startEmbedded(till.Indexes) }

func startEmbedded(indexes []byte) (*Emulator, error) {
	listener, err := listenOnLoopback()
	if err != nil {
		return nil, err
	}
	stop, err := memstore.Serve(listener, indexes)
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	host := listener.Addr().String()
	return &Emulator{Host: host, Kind: Embedded, description: "Till's embedded Firestore emulator at " + host, stop: stop}, nil
}

func join(ctx context.Context, host string) (*Emulator, error) {
	if _, _, err := net.SplitHostPort(host); err != nil {
		return nil, fmt.Errorf("FIRESTORE_EMULATOR_HOST is %q, but must be a host and port such as 127.0.0.1:8081", host)
	}
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	if err := probe(ctx, host); err != nil {
		return nil, fmt.Errorf("no Firestore emulator answers at %s: start it, or unset FIRESTORE_EMULATOR_HOST: %w", host, err)
	}
	return &Emulator{Host: host, Kind: Joined, description: "the running Firestore emulator at " + host, stop: func() {}}, nil
}

// Describe says in one line which emulator this is.
func (e *Emulator) Describe() string { return e.description }

// Close stops the emulator and waits for it to end. A joined one keeps running.
func (e *Emulator) Close() { e.stopOnce.Do(e.stop) }

// Clear frees the data of one database of a demo- project.
func (e *Emulator) Clear(ctx context.Context, project, database string) error {
	if !strings.HasPrefix(project, "demo-") || database == "" || strings.Contains(project+database, "/") {
		return fmt.Errorf("cannot clear database %q of project %q: name one database of a demo- project", database, project)
	}
	// ClearDataRequest is not published for Go. Its one field has the wire form of a StringValue.
	request := wrapperspb.String("projects/" + project + "/databases/" + database)
	return callOnce(ctx, e.Host, "/"+memstore.ControlService+"/ClearData", request)
}

// probe fails at once when nothing listens, where the Firestore client would retry without end.
func probe(ctx context.Context, host string) error {
	request := &firestorepb.ListCollectionIdsRequest{Parent: "projects/demo-till-probe/databases/till/documents"}
	return callOnce(ctx, host, "/google.firestore.v1.Firestore/ListCollectionIds", request)
}

func callOnce(ctx context.Context, host, method string, request any) error {
	conn, err := Dial(host)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return conn.Invoke(ctx, method, request, new(emptypb.Empty))
}

// Dial connects to an emulator as its owner, to whom security rules do not apply.
func Dial(host string, opts ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+host, append([]grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithPerRPCCredentials(bearer("owner")),
		grpc.WithNoProxy(),
	}, opts...)...)
}

// bearer sends a token over a plain connection, which gRPC's own credentials refuse to do.
type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }

func listenOnLoopback() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }
