// Package memstore is an in-memory Firestore server for the calls that Till makes: batched reads,
// commits with preconditions, indexed queries, counts and reads at a past time, on root collections.
// It answers Unimplemented to everything else.
package memstore

import (
	"context"
	"encoding/binary"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// ControlService is the service through which Google's emulator clears a database. This one does too.
const ControlService = "google.firestore.emulator.v1.FirestoreEmulator"

type server struct {
	pb.UnimplementedFirestoreServer
	declared  *declaredIndexes
	databases sync.Map // by resource name
}

// Serve answers on the listener until stop is called. Indexes is a firestore.indexes.json.
func Serve(listener net.Listener, indexes []byte) (stop func(), err error) {
	declared, err := parseIndexes(indexes)
	if err != nil {
		return nil, err
	}
	s := &server{declared: declared}
	// Commit has the size limit, because the client would retry gRPC's own refusal for a minute.
	rpc := grpc.NewServer(grpc.MaxRecvMsgSize(math.MaxInt32), grpc.WaitForHandlers(true))
	pb.RegisterFirestoreServer(rpc, s)
	rpc.RegisterService(&grpc.ServiceDesc{
		ServiceName: ControlService,
		Methods:     []grpc.MethodDesc{{MethodName: "ClearData", Handler: s.clearData}},
	}, nil)

	stopped := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { _ = rpc.Serve(listener) })
	running.Go(func() { s.pruneUntil(stopped) })
	return func() {
		close(stopped)
		rpc.Stop()
		running.Wait()
	}, nil
}

func (s *server) pruneUntil(stopped <-chan struct{}) {
	for {
		select {
		case <-stopped:
			return
		case now := <-time.After(time.Minute):
			for _, db := range s.databases.Range {
				db.(*database).prune(now.Add(-retention).UnixMicro())
			}
		}
	}
}

// database finds a database by its name, or by the name of its documents root. It exists on first use.
func (s *server) database(name string) (*database, error) {
	parts := strings.Split(name, "/")
	if len(parts) < 4 || parts[0] != "projects" || parts[2] != "databases" {
		return nil, invalid("%q does not name a database", name)
	}
	if len(parts) > 5 {
		return nil, unimplemented("subcollections")
	}
	name = strings.Join(parts[:4], "/")
	db, known := s.databases.Load(name)
	if !known {
		db, _ = s.databases.LoadOrStore(name, newDatabase(name))
	}
	return db.(*database), nil
}

func (s *server) clearData(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC sets the order of parameters
	var name wrapperspb.StringValue
	if err := decode(&name); err != nil {
		return nil, err
	}
	s.databases.Delete(name.GetValue())
	return &emptypb.Empty{}, nil
}

func (s *server) BatchGetDocuments(request *pb.BatchGetDocumentsRequest, stream pb.Firestore_BatchGetDocumentsServer) error {
	if request.GetMask() != nil {
		return unimplemented("field masks on reads by name")
	}
	names := slices.Compact(slices.Sorted(slices.Values(request.GetDocuments())))
	found := make([]*version, len(names))
	at, err := s.read(request.GetDatabase(), request, func(db *database, at int64) error {
		for i, name := range names {
			collection, id, err := db.splitName(name)
			if err != nil {
				return err
			}
			found[i] = db.get(collection, id).asOf(at)
		}
		return nil
	})
	for i := 0; err == nil && i < len(names); i++ {
		reply := &pb.BatchGetDocumentsResponse{ReadTime: at, Result: &pb.BatchGetDocumentsResponse_Missing{Missing: names[i]}}
		if found[i] != nil {
			reply.Result = &pb.BatchGetDocumentsResponse_Found{Found: found[i].document(names[i])}
		}
		err = stream.Send(reply)
	}
	return err
}

func (s *server) RunQuery(request *pb.RunQueryRequest, stream pb.Firestore_RunQueryServer) error {
	query, err := s.plan(request.GetStructuredQuery())
	if err != nil {
		return err
	}
	var found []*pb.Document
	at, err := s.read(request.GetParent(), request, func(db *database, at int64) error {
		for match := range db.run(query, at) {
			found = append(found, match.latest.asOf(at).document(db.root+query.collection+"/"+match.id))
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		return stream.Send(&pb.RunQueryResponse{ReadTime: at})
	}
	for i := 0; err == nil && i < len(found); i++ {
		err = stream.Send(&pb.RunQueryResponse{ReadTime: at, Document: found[i]})
	}
	return err
}

func (s *server) RunAggregationQuery(request *pb.RunAggregationQueryRequest, stream pb.Firestore_RunAggregationQueryServer) error {
	aggregations := request.GetStructuredAggregationQuery().GetAggregations()
	if len(aggregations) != 1 || aggregations[0].GetCount() == nil || aggregations[0].GetCount().GetUpTo() != nil {
		return unimplemented("aggregations other than one plain count")
	}
	query, err := s.plan(request.GetStructuredAggregationQuery().GetStructuredQuery())
	if err != nil {
		return err
	}
	var count int64
	at, err := s.read(request.GetParent(), request, func(db *database, at int64) error {
		for range db.run(query, at) {
			count++
		}
		return nil
	})
	if err != nil {
		return err
	}
	result := fields{aggregations[0].GetAlias(): {ValueType: &pb.Value_IntegerValue{IntegerValue: count}}}
	return stream.Send(&pb.RunAggregationQueryResponse{ReadTime: at, Result: &pb.AggregationResult{AggregateFields: result}})
}

func (s *server) ListCollectionIds(_ context.Context, request *pb.ListCollectionIdsRequest) (*pb.ListCollectionIdsResponse, error) { //nolint:revive // the name is the API's
	reply := &pb.ListCollectionIdsResponse{}
	_, err := s.read(request.GetParent(), &pb.RunQueryRequest{}, func(db *database, at int64) error {
		for name, collection := range db.collections {
			if collection.holdsAny(at) {
				reply.CollectionIds = append(reply.CollectionIds, name)
			}
		}
		return nil
	})
	slices.Sort(reply.CollectionIds)
	return reply, err
}

// BeginTransaction keeps no state: a read-only transaction's ID is its read time.
func (s *server) BeginTransaction(_ context.Context, request *pb.BeginTransactionRequest) (*pb.BeginTransactionResponse, error) {
	readOnly := request.GetOptions().GetReadOnly()
	if readOnly == nil {
		return nil, unimplemented("read-write transactions")
	}
	when := &pb.RunQueryRequest{ConsistencySelector: &pb.RunQueryRequest_ReadTime{ReadTime: readOnly.GetReadTime()}}
	at, err := s.read(request.GetDatabase(), when, func(*database, int64) error { return nil })
	if err != nil {
		return nil, err
	}
	return &pb.BeginTransactionResponse{Transaction: binary.BigEndian.AppendUint64(nil, uint64(at.AsTime().UnixMicro()))}, nil
}

func (s *server) Rollback(context.Context, *pb.RollbackRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (s *server) Commit(_ context.Context, request *pb.CommitRequest) (*pb.CommitResponse, error) {
	if len(request.GetTransaction()) > 0 && len(request.GetWrites()) > 0 {
		return nil, invalid("a read-only transaction cannot write")
	}
	if proto.Size(request) > maxCommitBytes {
		return nil, invalid("the commit is larger than the limit of %d bytes", maxCommitBytes)
	}
	db, err := s.database(request.GetDatabase())
	if err != nil {
		return nil, err
	}
	return db.commit(request.GetWrites())
}

// Listen and Write hear the first request before they refuse. A client whose stream has ended
// before it sends takes that for a normal end, and never learns the reason.
func (s *server) Listen(stream pb.Firestore_ListenServer) error {
	_, _ = stream.Recv()
	return unimplemented("listeners")
}

func (s *server) Write(stream pb.Firestore_WriteServer) error {
	_, _ = stream.Recv()
	return unimplemented("streams of writes")
}

// consistency is how every read request names its moment.
type consistency interface {
	GetReadTime() *timestamppb.Timestamp
	GetTransaction() []byte
	GetNewTransaction() *pb.TransactionOptions
}

// read calls look with the database locked, and returns the moment that it looked at.
func (s *server) read(name string, when consistency, look func(db *database, at int64) error) (*timestamppb.Timestamp, error) {
	db, err := s.database(name)
	if err != nil {
		return nil, err
	}
	at, err := requestedTime(when)
	if err != nil {
		return nil, err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	// Moving the clock keeps later commits out of the moment that is read here.
	db.clock = max(db.clock, time.Now().UnixMicro())
	switch {
	case at == present:
		at = db.clock
	case at > db.clock:
		return nil, invalid("the read time is in the future")
	case at < db.clock-retention.Microseconds():
		return nil, status.Error(codes.FailedPrecondition, "the read time is too old: versions are kept for an hour")
	}
	return timestamp(at), look(db, at)
}

const present = math.MaxInt64

func requestedTime(when consistency) (int64, error) {
	switch id := when.GetTransaction(); {
	case when.GetNewTransaction() != nil:
		return 0, unimplemented("transactions begun by a read")
	case len(id) == 8:
		return int64(binary.BigEndian.Uint64(id)), nil
	case len(id) > 0:
		return 0, invalid("the transaction is unknown")
	case when.GetReadTime() == nil:
		return present, nil
	case when.GetReadTime().GetNanos()%1000 != 0:
		return 0, invalid("a read time must be a whole number of microseconds")
	}
	return when.GetReadTime().AsTime().UnixMicro(), nil
}

func timestamp(micros int64) *timestamppb.Timestamp { return timestamppb.New(time.UnixMicro(micros)) }

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func unimplemented(what string) error {
	return status.Errorf(codes.Unimplemented, "Till's embedded Firestore does not serve %s: use Google's emulator", what)
}
