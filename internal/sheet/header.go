package sheet

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Layout is the columns of one kind of file.
type Layout struct {
	// Required columns must be there. The header is the row that names the first.
	Required []string
	Optional []string
	// Unlisted columns are read too, but left out of messages.
	Unlisted []string
}

// header is the row that names the columns, and how the file was found to be written.
type header struct {
	separator rune
	// offset and linesAbove say how much stands above it.
	offset, linesAbove int
	known              int
}

// findHeader tries each separator on the start of the file. The header is the first row that names
// several columns, so a title that happens to hold one column's name is passed over.
func (l Layout) findHeader(start []byte) (best header, found bool) {
	names := l.names()
	for _, separator := range ",;\t|" {
		rows := newCSV(bytes.NewReader(start), separator)
		rows.LazyQuotes = true
		for range maxTitleRows {
			offset := int(rows.InputOffset())
			cells, err := rows.Read()
			if err != nil {
				break
			}
			known, keyed := 0, false
			for _, cell := range cells {
				if name, isColumn := names[fold(cell)]; isColumn {
					known, keyed = known+1, keyed || name == l.Required[0]
				}
			}
			// Of two joined files, the first header counts, so that the second is met as a row.
			if keyed && known > best.known && (best.known < 2 || best.separator != separator) {
				best = header{separator, offset, bytes.Count(start[:offset], []byte("\n")), known}
			}
		}
	}
	return best, best.known > 0
}

// A plainNumber marks a row as data, unless it is a year, which a title may hold.
var plainNumber, year = regexp.MustCompile(`^(?:[A-Z]{3} )?-?\d+(?:[.,]\d+)?%?$`), regexp.MustCompile(`^\D*20\d\d$`)

// checkTitles refuses a row above the header that looks like data, which would be lost without a word.
// Such a row has one word under the key column and a number under another.
func (l Layout) checkTitles(titles []byte, separator rune, columns []string) error {
	key := slices.Index(columns, l.Required[0])
	rows := newCSV(bytes.NewReader(titles), separator)
	rows.LazyQuotes = true
	for cells, err := rows.Read(); err == nil; cells, err = rows.Read() {
		if key >= len(cells) || len(strings.Fields(cells[key])) != 1 || strings.HasSuffix(trim(cells[key]), ":") {
			continue
		}
		for i, cell := range cells[:min(len(cells), len(columns))] {
			if cell = trim(cell); i != key && columns[i] != "" && plainNumber.MatchString(cell) && !year.MatchString(cell) {
				line, _ := rows.FieldPos(0)
				return Fault{Row: line, Message: "this row looks like data, but stands above the header: keep one header and put it first or, if this is a title, remove it"}
			}
		}
	}
	return nil
}

// maxTitleRows is how far down the header may stand, not counting empty lines.
const maxTitleRows = 50

func (l Layout) names() map[string]string {
	names := map[string]string{}
	for _, name := range slices.Concat(l.Required, l.Optional, l.Unlisted) {
		names[fold(name)] = name
	}
	return names
}

// fold keeps what tells one column's name from another: "Percent Off" and "percentOff" are percent_off.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// columnsOf names the column under each cell of the header. One with an empty heading has no name.
func (l Layout) columnsOf(cells []string, row int) ([]string, error) {
	names, columns := l.names(), make([]string, len(cells))
	var unknown []string
	for i, cell := range cells {
		name, known := names[fold(cell)]
		if known && slices.Contains(columns, name) {
			return nil, Fault{row, name, "the header names this column twice"}
		}
		if columns[i] = name; !known && trim(cell) != "" {
			unknown = append(unknown, fmt.Sprintf("%.40q", trim(cell)))
		}
	}
	if len(unknown) > 0 {
		// A misspelt limit that was passed over would be no limit.
		return nil, Fault{Row: row, Message: fmt.Sprintf("unknown column %.400s: rename or remove it. The columns are %s",
			strings.Join(unknown, ", "), strings.Join(slices.Concat(l.Required, l.Optional), ", "))}
	}
	for _, name := range l.Required {
		if !slices.Contains(columns, name) {
			return nil, Fault{row, name, "the header lacks this column"}
		}
	}
	return columns, nil
}

func (l Layout) noHeader(start []byte) Fault {
	switch {
	case trim(string(start)) == "":
		return Fault{Message: "the file is empty"}
	case bytes.ContainsRune(start, 0):
		return Fault{Message: "the file is not UTF-8 text: " + saveAsUTF8}
	default:
		return Fault{Message: fmt.Sprintf("no header was found: one of the first %d rows must name the column %s, with commas, semicolons, tabs or | between the columns",
			maxTitleRows, l.Required[0])}
	}
}

const saveAsUTF8 = `save it as "CSV UTF-8"`

func newCSV(text io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace = separator, -1, separator != '\t'
	return rows
}
