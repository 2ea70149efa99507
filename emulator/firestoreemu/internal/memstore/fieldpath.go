package memstore

import pb "cloud.google.com/go/firestore/apiv1/firestorepb"

type fields = map[string]*pb.Value

// fieldPath leads through nested maps to a field.
type fieldPath []string

// parsePath splits at the dots outside backticks.
func parsePath(text string) (path fieldPath) {
	var name []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '`':
			quoted = !quoted
		case c == '.' && !quoted:
			path, name = append(path, string(name)), nil
		case c == '\\' && i+1 < len(text):
			i++
			name = append(name, text[i])
		default:
			name = append(name, c)
		}
	}
	return append(path, string(name))
}

func (p fieldPath) get(content fields) *pb.Value {
	if len(p) == 1 {
		return content[p[0]]
	}
	return p[1:].get(content[p[0]].GetMapValue().GetFields())
}

// set stores a value, making the maps that lead to it. Nil removes the field.
func (p fieldPath) set(content fields, value *pb.Value) {
	inner := content[p[0]].GetMapValue().GetFields()
	switch {
	case len(p) == 1 && value == nil:
		delete(content, p[0])
	case len(p) == 1:
		content[p[0]] = value
	case inner != nil:
		p[1:].set(inner, value)
	case value != nil:
		inner = fields{}
		content[p[0]] = &pb.Value{ValueType: &pb.Value_MapValue{MapValue: &pb.MapValue{Fields: inner}}}
		p[1:].set(inner, value)
	}
}
