// Package sheet reads CSV files as people save them, and writes ones that a spreadsheet can open
// without running anything.
package sheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"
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
		// encoding/csv drops one carriage return before each line feed that it reads.
		w.cells = append(w.cells, strings.ReplaceAll(defuse(cell), "\r\n", "\r\r\n"))
	}
	return w.csv.Write(w.cells)
}

// Flush writes what is buffered, and reports any earlier failure.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

const (
	// cellStart includes a semicolon, a tab and a line break: a spreadsheet that expects another
	// separator starts a new cell there.
	cellStart   = `(^|[;\t\r\n])`
	formulaSign = "-=+@＝＋－＠"
	formula     = `('*[ "]*[` + formulaSign + `])`
)

var (
	negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)
	liveFormula    = regexp.MustCompile(cellStart + formula)
	defusedFormula = regexp.MustCompile(cellStart + `'` + formula)
)

// defuse puts an apostrophe before whatever could start a formula. Apostrophes that stand there
// already get one more, so that restore can tell them apart.
func defuse(cell string) string {
	if !strings.ContainsAny(cell, formulaSign) || negativeNumber.MatchString(cell) {
		return cell
	}
	return liveFormula.ReplaceAllString(cell, "$1'$2")
}

// restore undoes defuse.
func restore(cell string) string {
	if !strings.Contains(cell, "'") {
		return cell
	}
	return defusedFormula.ReplaceAllString(cell, "$1$2")
}
