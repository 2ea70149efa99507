package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

// decodeYAML fills in a file's one document, and names the line and the cause of what stops it.
func decodeYAML(text []byte, into *configFile) error {
	file, err := parser.ParseBytes(text, 0)
	if err != nil {
		return describeYAML(err, text)
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool { return d.Body == nil || d.Body.Type() == ast.DirectiveType })
	if len(documents) == 0 {
		return nil
	}
	if len(documents) > 1 {
		return errors.New("the settings go on after a line of ---, where they would be passed over: remove that line")
	}
	if err := cmp.Or(dropTags(documents[0].Body), checkKeys(documents[0].Body)); err != nil {
		return err
	}
	return describeYAML(yaml.NodeToValue(documents[0].Body, into, yaml.Strict()), text)
}

// dropTags removes !!str, since every value is read as text, and refuses a tag that another program
// would act on, such as !include. The decoder would ignore that, or panic.
func dropTags(document ast.Node) error {
	for _, node := range ast.Filter(ast.MappingValueType, document) {
		pair := node.(*ast.MappingValueNode)
		if tag, tagged := pair.Value.(*ast.TagNode); tagged && tag.Start.Value == "!!str" && tag.Value != nil {
			pair.Value = tag.Value
		}
	}
	if others := ast.Filter(ast.TagType, document); len(others) > 0 {
		tag := others[0].GetToken()
		return fmt.Errorf("line %d: Till does not read tags such as %s: write the value itself", tag.Position.Line, tag.Value)
	}
	return nil
}

// checkKeys refuses a key that is not a name. The decoder would drop its whole mapping without a word.
func checkKeys(document ast.Node) error {
	for _, node := range ast.Filter(ast.MappingValueType, document) {
		key := node.(*ast.MappingValueNode).Key
		line, name := key.GetToken().Position.Line, key.GetToken().Value
		if strings.IndexAny(name, "0123456789") == 0 {
			return fmt.Errorf("line %d: %s stands where a key belongs: between braces a comma starts a new key, so write numbers without one", line, name)
		}
		if key.Type() != ast.StringType && !key.IsMergeKey() {
			return fmt.Errorf("line %d: unknown field %q", line, name)
		}
	}
	return nil
}

func describeYAML(err error, text []byte) error {
	at, placed := errors.AsType[yaml.Error](err)
	if !placed || at.GetToken() == nil {
		return err
	}
	number, cause := at.GetToken().Position.Line, at.GetMessage()
	lines := strings.Split(string(text), "\n")
	switch line := lines[min(max(number, 1), len(lines))-1]; {
	case strings.Contains(line, "\u00A0"):
		cause += "; the line holds a no-break space, which YAML does not take for a space"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		cause = "indent with spaces, not tabs"
	}
	return fmt.Errorf("line %d: %s", number, cause)
}
