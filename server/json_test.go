package server

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

// The validator sees the map and the handler the struct, so a body that passes must give both the same.
func FuzzMapAndStructAgreeOnABody(f *testing.F) {
	for _, seed := range []string{
		`{"credits": 1, "Credits": -5}`, `{"credits": -5, "credits": null}`, `{"credits": 1, "creditſ": 2}`, `{"credits": 1, "\u0063redits": 2}`,
		`{"items": [{"credits": 7}], "items": [{}]}`, `{"items": [{"CREDITS": 3}, {"credits": 4}], "a\"[": ["\\", {"]": 1}]}`, `{"credits": 1`, `[[],[[]]]`,
	} {
		f.Add([]byte(seed))
	}
	type body struct {
		Credits float64
		Items   []body
	}
	var seenIn func(validated any) body
	seenIn = func(validated any) (b body) {
		fields, _ := validated.(map[string]any)
		for name, value := range fields {
			if strings.EqualFold(name, "credits") {
				b.Credits, _ = value.(float64)
			} else if items, isList := value.([]any); isList && strings.EqualFold(name, "items") {
				b.Items = mapped(items, seenIn)
			}
		}
		return b
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var validated any
		var used body
		if strictJSON.Unmarshal(text, &validated) != nil || json.Unmarshal(text, &used) != nil {
			return
		}
		if !reflect.DeepEqual(seenIn(validated), used) {
			t.Errorf("%s is validated as %v and used as %+v", text, validated, used)
		}
	})
}
