// Package sheet reads CSV files as people save them, and writes ones that a spreadsheet can open
// without running anything.
package sheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"
	"unicode"
)

// Writer writes CSV in which no cell is a formula.
type Writer struct {
	csv   *csv.Writer
	cells []string
}

// NewWriter writes UTF-8 with commas. Call Flush at the end.
func NewWriter(w io.Writer) *Writer { return &Writer{csv: csv.NewWriter(w)} }

// Write adds a row.
func (w *Writer) Write(cells ...string) error {
	w.cells = w.cells[:0]
	for _, cell := range cells {
		w.cells = append(w.cells, defuse(cell))
	}
	return w.csv.Write(w.cells)
}

// Flush writes what is buffered, and reports any earlier failure.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

var (
	negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)
	// formulaStart also looks after a semicolon, a tab and a line break: a spreadsheet that expects
	// another separator starts a new cell there.
	formulaStart = regexp.MustCompile(`(^|[;\t\r\n])('*[ "]*[=+\-@＝＋－＠])`)
)

// defuse puts an apostrophe before whatever could start a formula. Apostrophes that stand there
// already get one more, so that restore can tell them apart.
func defuse(cell string) string {
	if negativeNumber.MatchString(cell) || !strings.ContainsFunc(cell, startsFormula) {
		return cell
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}

func startsFormula(r rune) bool { return r > unicode.MaxASCII || strings.ContainsRune("=+-@", r) }
