package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

var testLayout = Layout{Required: []string{"code"}, Optional: []string{"percent_off", "name"}}

// readAll gives each sound row as its cells, and every fault as its message.
func readAll(file string) (rows [][3]string, faults []string) {
	for row, err := range Rows(strings.NewReader(file), testLayout) {
		if err != nil {
			return rows, append(faults, err.Error())
		}
		for _, fault := range row.Faults {
			faults = append(faults, fault.Error())
		}
		if row.Faults == nil {
			rows = append(rows, [3]string{row.Cell("code"), row.Cell("percent_off"), row.Cell("name")})
		}
	}
	return rows, faults
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "code,percent_off,name\nA,10,\"Café, bar\"\nB,20,\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("code\tpercent_off\tname\r\nA\t10\tCafé, bar\r\nB\t20\t\r\n")
	for name, file := range map[string]string{
		"clean":               clean,
		"byte order mark":     "\uFEFF" + clean,
		"UTF-16 with tabs":    utf16,
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":          "sep=;\ncode;percent_off;name\nA;10;Café, bar\nB;20;",
		"bars":                "| code | percent_off | name |\n| A | 10 | Café, bar |\n| B | 20 | |\n",
		"titles":              "Spring \"sale\", 2030\nCoupons,2030\nRows:,2\nExported,04.01.2030\nCode\n,,\n\n" + clean,
		"empty rows":          "code,percent_off,name\n\n,,\nA,10,\"Café, bar\"\n  \nB,20,\n,,\n",
		"headings as typed":   "Name, \"Percent\nOff\",CODE\n\"Café, bar\",10,A\n,20,B\n",
		"spaces":              "code , percentOff , name\n A\u00A0, 10 , \"Café, bar\"\nB ,20,\n",
		"short and long rows": "code,percent_off,name,\nA,10,\"Café, bar\",,\nB,20\n",
		"two files joined":    "code,percent_off,name\nA,10,\"Café, bar\"\n\uFEFFcode,percent_off,name\nB,20,\n",
	} {
		rows, faults := readAll(file)
		if diff := cmp.Diff([][3]string{{"A", "10", "Café, bar"}, {"B", "20", ""}}, rows); diff != "" || faults != nil {
			t.Errorf("%s: %v %s", name, faults, diff)
		}
	}
}

func TestFaultsNameTheRowAndTheCause(t *testing.T) {
	for _, c := range []struct{ file, want string }{
		{" \n", "the file is empty"},
		{"PK\x03\x04\x00\x00", `save it as "CSV UTF-8"`},
		{"A,10\nB,20\n", "no header was found"},
		{"Title\n\ncode,percent,max use\n", `row 3: unknown column "percent", "max use"`},
		{"A,10\ncode,percent_off\nB,20\n", "row 1: this row looks like data, but stands above the header"},
		{"code,name\nA,one\ncode,name,percent_off\n", `row 3: cell 3, "percent_off", is under no heading`},
		{"A,USD 5.00\ncode,name\n", "row 1: this row looks like data"},
		{"code,name,Name\n", "row 1, column name: the header names this column twice"},
		{"code,name\nA,\"two\nlines\"\n\nB,caf\xe9\n", "row 4, column name: the text is not UTF-8"},
		{"code,percent_off\nA,12,5\n", "row 2: the row has 3 cells and the header 2: if 12,5 is one number"},
		{"code,percent_off,name\nA,12,5,\n", "if 12,5 is one number"},
		{"code;name\nA;one;two\n", `row 2: cell 3, "two", is under no heading`},
		{"code,name\nA,fine\nB,\"open\nC,lost\n", "row 3: a quotation mark is out of place"},
		{"code,name\nA,\"open\n" + strings.Repeat("B,more\n", 20_000), "row 2: the row is longer than 64 KiB"},
	} {
		if _, faults := readAll(c.file); len(faults) != 1 || !strings.Contains(faults[0], c.want) {
			t.Errorf("%.40q: got %q, want %q", c.file, faults, c.want)
		}
	}
}

func TestAFileMayHaveAMillionRows(t *testing.T) {
	rows := 0
	var last error
	for _, last = range Rows(strings.NewReader("code\n"+strings.Repeat("A\n", MaxRows+5)), testLayout) {
		if last == nil {
			rows++
		}
	}
	if rows != MaxRows || last == nil || !strings.Contains(last.Error(), "row 1000002: a file may have at most 1,000,000 rows") {
		t.Errorf("read %d rows, and then %v", rows, last)
	}
}

func TestAFailedReadIsNotTheEndOfTheFile(t *testing.T) {
	for _, rows := range []int{1, 100_000} {
		var last error
		file := io.MultiReader(strings.NewReader("code\n"+strings.Repeat("A\n", rows)), iotest.ErrReader(io.ErrUnexpectedEOF))
		for _, err := range Rows(file, testLayout) {
			last = err
		}
		if !errors.Is(last, io.ErrUnexpectedEOF) {
			t.Errorf("after %d rows: got %v", rows, last)
		}
	}
}

func TestCells(t *testing.T) {
	decimal := func(text string) (any, error) { return Decimal(text) }
	whole := func(text string) (any, error) { return Whole(text, 0, 5000) }
	percent := func(text string) (any, error) { return Percent(text) }
	yesNo := func(text string) (any, error) { return YesNo(text) }
	intact := func(text string) (any, error) { return text, Intact(text) }
	for _, c := range []struct {
		read  func(string) (any, error)
		texts []string
		want  string
	}{
		{decimal, []string{"1234.5", "1234,50", "1,234.50", "1.234,5", "1\u202F234,5", "1’234.50", "+1234.5"}, "1234.5"},
		{decimal, []string{"1,234,567", "1.234.567", "12,34,567"}, "1234567"},
		{decimal, []string{"-40", "−40", "(40)", "-40,00"}, "-40"},
		{decimal, []string{"0,125", ".125"}, "0.125"},
		{whole, []string{"1000", "1 000", "1000.0", "1,000.00"}, "1000"},
		{percent, []string{"12.5", "12,5", "12.50%", "12,5\u00A0%"}, "12.5"},
		{percent, []string{"0.5%"}, "0.5"},
		{yesNo, []string{"TRUE", "Yes", "y", "1", "WAHR"}, "true"},
		{yesNo, []string{"false", "No", "0", "FAUX"}, "false"},
		{intact, []string{"12E4"}, "12E4"},
		{decimal, []string{"1,234", "1.234"}, "fault: could mean 1234 or 1.234"},
		{decimal, []string{"1,2,3", "NaN", "0x10", "1 2", "40-", "", "()"}, "fault: is not a number"},
		{decimal, []string{"1.20E+03"}, "fault: rounded by a spreadsheet"},
		{whole, []string{"2.5", "-1", "5001", "99999999999999999999"}, "fault: not a whole number from 0 to 5000"},
		{percent, []string{"0.1"}, "fault: could mean 0.1% or 10%"},
		{percent, []string{"101%"}, "fault: from 0 to 100"},
		{yesNo, []string{"maybe", "x"}, "fault: neither yes nor no"},
		{intact, []string{"1.2E+11", "1,23457E+11"}, "fault: a spreadsheet has shortened this"},
		{intact, []string{"Total", "Grand Total"}, "fault: row of totals"},
		{intact, []string{"#N/A", "#REF!"}, "fault: spreadsheet's error"},
	} {
		for _, text := range c.texts {
			got, err := c.read(text)
			cause, refused := strings.CutPrefix(c.want, "fault: ")
			if refused != (err != nil) || refused && !strings.Contains(err.Error(), cause) || !refused && fmt.Sprint(got) != c.want {
				t.Errorf("%q gives %v and %v, want %s", text, got, err, c.want)
			}
		}
	}
}

func written(t *testing.T, rows ...[]string) string {
	var file bytes.Buffer
	w := NewWriter(&file)
	for _, cells := range rows {
		if err := w.Write(cells...); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestTheWriterKeepsNumbersAndDefusesFormulas(t *testing.T) {
	got := written(t, []string{"-9.99", "-1+1", "=A1", "@x", "'=A1", "a;=A1", "it's", "a-b"})
	if want := "-9.99,'-1+1,'=A1,'@x,''=A1,a;'=A1,it's,a-b\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzWhatIsWrittenIsNoFormulaAndReadsBack(f *testing.F) {
	for _, seed := range []string{"=1+1", "'=1", "''-5", "-5", " +1", "\t@a", "a\r\n=b", `a;"=b`, "＝1", "'", "a;';=b", "\u00A0=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || len(text) > 1000 {
			return
		}
		file := written(t, []string{"code", "name"}, []string{"A", text})
		if rows, faults := readAll(file); len(rows) != 1 || rows[0][2] != trim(text) {
			t.Fatalf("%q reads back as %q, with %q", text, rows, faults)
		}
		for _, separator := range ",;\t" {
			spreadsheet := csv.NewReader(strings.NewReader(file))
			spreadsheet.Comma, spreadsheet.LazyQuotes, spreadsheet.FieldsPerRecord = separator, true, -1
			rows, _ := spreadsheet.ReadAll()
			for _, cells := range rows {
				for _, cell := range cells {
					if strings.IndexAny(strings.TrimLeft(cell, " \t\r"), "=+-@") == 0 && !negativeNumber.MatchString(cell) {
						t.Errorf("split at %q, %q has the formula %q", separator, file, cell)
					}
				}
			}
		}
	})
}

func FuzzRowsAreInOrderAndTextAndFaultsAreFaults(f *testing.F) {
	for _, seed := range []string{"code,name\nA,b\n", "Title\n\nCode;Percent off\r\nA;12,5%\r\n", "\xff\xfec\x00o\x00d\x00e\x00", "code\r\"A\rB\"\rC"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		previous := 1
		for row, err := range Rows(strings.NewReader(file), testLayout) {
			if _, isFault := errors.AsType[Fault](err); isFault {
				return
			} else if err != nil || row.Number <= previous {
				t.Fatalf("after row %d came %v and %v", previous, row, err)
			}
			previous = row.Number
			for _, text := range row.Cells() {
				if row.Faults == nil && !utf8.ValidString(text) {
					t.Errorf("%q passed as text", text)
				}
				if plain, err := Decimal(text); err == nil && !negativeNumber.MatchString("-"+strings.TrimPrefix(plain, "-")) {
					t.Errorf("%q became %q", text, plain)
				}
			}
		}
	})
}
