package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/text/cases"
)

// maxDepth refuses deep nesting before it is decoded, which would take megabytes of stack.
const maxDepth = 32

// strictJSON takes only a body that has one meaning. huma decodes each twice, into a map to validate
// it and into a struct to use it. Of a repeated field, the two can keep different values.
var strictJSON = huma.Format{
	Marshal: huma.DefaultJSONFormat.Marshal,
	Unmarshal: func(text []byte, into any) error {
		if !utf8.Valid(text) { // The decoder would turn different IDs into the same one.
			return errors.New("it is not UTF-8")
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		// Unmarshal has better words for a body that ends too soon.
		if err := checkValue(decoder, 1); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		return json.Unmarshal(text, into)
	},
}

var anyCase = cases.Fold()

// checkValue reads one value, which would be at the given depth if it held others.
func checkValue(decoder *json.Decoder, depth int) error {
	first, err := decoder.Token()
	if _, nests := first.(json.Delim); !nests {
		return err
	}
	if depth > maxDepth {
		return fmt.Errorf("JSON has a limit of %d levels of nesting", maxDepth)
	}
	seen := map[string]bool{}
	for decoder.More() {
		if first == json.Delim('{') {
			token, err := decoder.Token()
			if err != nil {
				return err
			}
			name, _ := token.(string)
			folded := anyCase.String(name)
			if seen[folded] {
				return fmt.Errorf("the field %q is given twice", name)
			}
			seen[folded] = true
		}
		if err := checkValue(decoder, depth+1); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
