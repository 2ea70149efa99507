package memstore

import (
	"bytes"
	"slices"
	"strings"
	"time"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

type documentKey struct{ collection, id string }

// commit applies all the writes or none. Each write sees the effect of those before it.
func (db *database) commit(writes []*pb.Write) (*pb.CommitResponse, error) {
	keys := make([]documentKey, len(writes))
	for i, write := range writes {
		var err error
		if keys[i], err = db.checkWrite(write); err != nil {
			return nil, err
		}
	}

	db.mu.Lock()
	defer db.mu.Unlock()
	db.clock = max(db.clock+1, time.Now().UnixMicro())
	reply := &pb.CommitResponse{CommitTime: timestamp(db.clock)}
	staged := make(map[documentKey]*version, len(writes))
	for i, write := range writes {
		current, isStaged := staged[keys[i]]
		if !isStaged {
			current = db.get(keys[i].collection, keys[i].id).asOf(present)
		}
		next, err := apply(write, keys[i], current, db.clock)
		if err != nil {
			return nil, err
		}
		staged[keys[i]] = next
		result := &pb.WriteResult{}
		if next != nil {
			result.UpdateTime = timestamp(next.updated)
		}
		reply.WriteResults = append(reply.WriteResults, result)
	}
	for key, next := range staged {
		if next == db.get(key.collection, key.id).asOf(present) {
			continue
		}
		if next == nil {
			next = &version{updated: db.clock, deleted: true}
		}
		db.put(key.collection, key.id, next)
	}
	return reply, nil
}

// checkWrite refuses what is wrong with a write whatever the database holds.
func (db *database) checkWrite(write *pb.Write) (key documentKey, err error) {
	isNested := func(path string) bool { return strings.ContainsAny(path, ".`") }
	if write.GetTransform() != nil || len(write.GetUpdateTransforms()) > 0 || slices.ContainsFunc(write.GetUpdateMask().GetFieldPaths(), isNested) {
		return key, unimplemented("field transforms, or updates of nested or quoted fields")
	}
	if key.collection, key.id, err = db.splitName(write.GetUpdate().GetName() + write.GetDelete()); err != nil {
		return key, err
	}
	return key, normalise(write.GetUpdate().GetFields())
}

// apply returns what a write makes of a document: nil if absent, and current itself if unchanged.
func apply(write *pb.Write, key documentKey, current *version, now int64) (*version, error) {
	if err := checkPrecondition(write.GetCurrentDocument(), key, current); err != nil || write.GetUpdate() == nil {
		return nil, err
	}
	content := write.GetUpdate().GetFields()
	if mask := write.GetUpdateMask(); mask != nil {
		content = current.fields()
		for _, name := range mask.GetFieldPaths() {
			if content[name] = write.GetUpdate().GetFields()[name]; content[name] == nil {
				delete(content, name)
			}
		}
	}
	if size := documentSize(key, content); size > maxDocumentBytes {
		return nil, invalid("%s/%s would be %d bytes, and the limit is %d", key.collection, key.id, size, maxDocumentBytes)
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(&pb.Document{Fields: content})
	switch {
	case err != nil:
		return nil, invalid("%s/%s cannot be stored: %v", key.collection, key.id, err)
	case current == nil:
		return &version{created: now, updated: now, encoded: encoded}, nil
	case bytes.Equal(encoded, current.encoded):
		return current, nil
	}
	return &version{created: current.created, updated: now, encoded: encoded}, nil
}

func checkPrecondition(precondition *pb.Precondition, key documentKey, current *version) error {
	switch condition := precondition.GetConditionType().(type) {
	case *pb.Precondition_Exists:
		if condition.Exists && current == nil {
			return status.Errorf(codes.NotFound, "%s/%s does not exist", key.collection, key.id)
		}
		if !condition.Exists && current != nil {
			return status.Errorf(codes.AlreadyExists, "%s/%s already exists", key.collection, key.id)
		}
	case *pb.Precondition_UpdateTime:
		required := condition.UpdateTime.AsTime().UnixMicro()
		if current != nil && required > current.updated {
			return invalid("%s/%s is older than the required version", key.collection, key.id)
		}
		if current == nil || required != current.updated {
			return status.Errorf(codes.FailedPrecondition, "%s/%s is not at the required version", key.collection, key.id)
		}
	}
	return nil
}
