package sheet

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxRows is how many rows a file may have under its header, not counting empty ones.
	MaxRows = 1_000_000
	// maxRowBytes bounds the memory that one row can take, even after a quotation mark that never closes.
	maxRowBytes = 64 << 10
)

// Row is one row of a file. The cells of a row with Faults must not be used.
type Row struct {
	Number int
	Faults []Fault

	columns, cells []string
}

// Cells yields each named column and the row's text in it, without the spaces around it.
func (r *Row) Cells() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i, column := range r.columns {
			if column != "" && !yield(column, r.cells[i]) {
				return
			}
		}
	}
}

// Lookup gives the text in a column, and whether the file has that column.
func (r *Row) Lookup(column string) (text string, given bool) {
	if i := slices.Index(r.columns, column); i >= 0 {
		return r.cells[i], true
	}
	return "", false
}

// Cell is the text in a column, which is empty if the file has no such column.
func (r *Row) Cell(column string) string {
	text, _ := r.Lookup(column)
	return text
}

// Note records a cell's fault, if cause is one.
func (r *Row) Note(column string, cause error) {
	if cause != nil {
		r.Faults = append(r.Faults, Fault{r.Number, column, cause.Error()})
	}
}

// Rows yields the rows under the file's header that are not empty. An error ends them: it is a
// Fault if the file is to blame.
func Rows(file io.Reader, layout Layout) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		r, err := open(file, layout)
		for count := 1; err == nil; count++ {
			var row *Row
			if row, err = r.next(); err == nil && count > MaxRows {
				err = Fault{Row: row.Number, Message: "a file may have at most 1,000,000 rows: split it"}
			}
			if err == nil && !yield(row, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, err)
		}
	}
}

type reader struct {
	csv     *csv.Reader
	budget  *io.LimitedReader
	columns []string
	// shift turns a line of the CSV reader into a spreadsheet's row, and row is the latest of those.
	shift, row int
}

func open(file io.Reader, layout Layout) (*reader, error) {
	text := bufio.NewReaderSize(transform.NewReader(file, encoding.BOMOverride(transform.Nop)), maxRowBytes)
	start, err := text.Peek(maxRowBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var lines io.Reader = text
	if !bytes.Contains(start, []byte("\n")) { // Excel's Macintosh format ends lines with a carriage return alone.
		start, lines = bytes.ReplaceAll(start, []byte("\r"), []byte("\n")), returnsAsLineFeeds{text}
	}
	header, found := layout.findHeader(start)
	if !found {
		return nil, layout.noHeader(start)
	}
	titles := bytes.Clone(start[:header.offset])
	_, _ = text.Discard(header.offset) // These bytes are in the buffer.
	r := &reader{budget: &io.LimitedReader{R: lines}, shift: header.linesAbove}
	r.csv = newCSV(r.budget, header.separator)
	cells, err := r.record()
	if err == nil {
		r.columns, err = layout.columnsOf(cells, r.row)
	}
	if err == nil {
		err = layout.checkTitles(titles, header.separator, r.columns)
	}
	return r, err
}

type returnsAsLineFeeds struct{ io.Reader }

func (r returnsAsLineFeeds) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	copy(into, bytes.ReplaceAll(into[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func (r *reader) record() ([]string, error) {
	r.budget.N = maxRowBytes
	cells, err := r.csv.Read()
	if r.budget.N == 0 {
		return nil, Fault{Row: r.row + 1, Message: "the row is longer than 64 KiB: look for a quotation mark that is never closed"}
	}
	if broken, is := errors.AsType[*csv.ParseError](err); is {
		return nil, Fault{Row: broken.StartLine + r.shift, Message: `a quotation mark is out of place: put a cell that holds one between quotation marks, and write it twice, as in "a ""big"" sale"`}
	}
	if err != nil {
		return nil, err
	}
	line, _ := r.csv.FieldPos(0)
	r.row = line + r.shift
	for i, cell := range cells {
		r.shift -= strings.Count(cell, "\n")
		cells[i] = trim(restore(cell))
	}
	return cells, nil
}

// trim also removes the byte order marks and zero-width spaces that come along with pasted text.
func trim(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' })
}

func (r *reader) next() (*Row, error) {
	for {
		cells, err := r.record()
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) && !r.repeatsHeader(cells) {
			return r.rowOf(cells), nil
		}
	}
}

// repeatsHeader is true where two files were joined.
func (r *reader) repeatsHeader(cells []string) bool {
	return len(cells) > 1 && slices.EqualFunc(cells, r.columns, func(cell, column string) bool { return fold(cell) == fold(column) })
}

// splitNumber is what 12,5 or 1,000 leaves behind when it is typed between commas.
var splitNumber = regexp.MustCompile(`(?:^|,)(-?\d+,\d{1,3})(?:\.\d+)?%?(?:,|$)`)

func (r *reader) rowOf(cells []string) *Row {
	row := &Row{Number: r.row, columns: r.columns, cells: make([]string, len(r.columns))}
	copy(row.cells, cells)
	if len(cells) > len(r.columns) && r.csv.Comma == ',' {
		if split := splitNumber.FindStringSubmatch(strings.Join(cells, ",")); split != nil {
			row.Note("", fmt.Errorf("the row has %d cells and the header %d: if %s is one number, write it without a comma", len(cells), len(r.columns), split[1]))
			return row
		}
	}
	for i, cell := range cells {
		switch {
		case cell == "":
		case i >= len(r.columns) || r.columns[i] == "":
			row.Note("", fmt.Errorf("cell %d, %.40q, is under no heading: put text that holds a %q between quotation marks, or remove the column", i+1, cell, r.csv.Comma))
			return row
		case !utf8.ValidString(cell):
			row.Note(r.columns[i], errors.New("the text is not UTF-8: "+saveAsUTF8))
		}
	}
	return row
}
