package sheet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/till/till/internal/money"
)

var (
	numberMarks = strings.NewReplacer("\u00A0", " ", "\u202F", " ", "\u2009", " ", "’", "'", "−", "-")
	// eitherMark is 1,234 or 1.234: each is a thousand times the other somewhere.
	eitherMark = regexp.MustCompile(`^([+-]?[1-9]\d{0,2})[.,](\d{3})$`)
	// The spellings of a number, as its sign, whole part and decimals. Grouping in twos is India's.
	spellings = []*regexp.Regexp{
		regexp.MustCompile(`^([+-]?)(\d+)()$`),
		regexp.MustCompile(`^([+-]?)(\d*)[.,](\d+)$`),
		regexp.MustCompile(`^([+-]?)([1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?$`),
		regexp.MustCompile(`^([+-]?)([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?$`),
		regexp.MustCompile(`^([+-]?)([1-9]\d{0,2}(?:[ ']\d{3})+)(?:[.,](\d+))?$`),
	}
	// shortened is how a spreadsheet saves a long run of digits.
	shortened = regexp.MustCompile(`^-?\d(?:[.,]\d+)?[Ee]\+\d+$`)
	// summary is the label of a spreadsheet's last row.
	summary = regexp.MustCompile(`^(?:(?:[Gg]rand |[Ss]ub)?[Tt]otals?|[Ss]um):?$`)
)

// Decimal rewrites a number as plain digits with a point before any decimals. It refuses one
// that could be read in two ways.
func Decimal(text string) (string, error) {
	plain := numberMarks.Replace(text)
	if strings.HasPrefix(plain, "(") && strings.HasSuffix(plain, ")") { // An accountant's minus.
		plain = "-" + plain[1:len(plain)-1]
	}
	if shortened.MatchString(plain) {
		return "", fmt.Errorf("%.40q may have been rounded by a spreadsheet: format the column as plain numbers", text)
	}
	if parts := eitherMark.FindStringSubmatch(plain); parts != nil {
		small := strings.TrimSuffix(parts[1]+"."+strings.TrimRight(parts[2], "0"), ".")
		return "", fmt.Errorf("%q could mean %s or %s: write it without a thousands separator, and with at most two decimals", text, parts[1]+parts[2], small)
	}
	for _, spelling := range spellings {
		if parts := spelling.FindStringSubmatch(plain); parts != nil {
			whole := strings.Join(strings.FieldsFunc(parts[2], func(r rune) bool { return !unicode.IsDigit(r) }), "")
			if whole == "" {
				whole = "0"
			}
			return strings.TrimSuffix(strings.TrimPrefix(parts[1], "+")+whole+"."+strings.TrimRight(parts[3], "0"), "."), nil
		}
	}
	return "", fmt.Errorf("%.40q is not a number: write digits, as in 1500 or 9.99", text)
}

// Whole reads a whole number from least to most.
func Whole(text string, least, most int64) (int64, error) {
	plain, err := Decimal(text)
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(plain, 10, 64)
	if err != nil || number < least || number > most {
		return 0, fmt.Errorf("%.40q is not a whole number from %d to %d", text, least, most)
	}
	return number, nil
}

// Percent reads a rate from 0 to 100, with or without its sign.
func Percent(text string) (money.Percent, error) {
	number, signed := strings.CutSuffix(text, "%")
	plain, err := Decimal(cmp.Or(strings.TrimSpace(number), text))
	if err != nil {
		return 0, err
	}
	percent, err := money.ParsePercent(plain)
	// A spreadsheet keeps 10% as 0.1, and saves that once the cell has lost its format.
	if err == nil && !signed && percent > 0 && percent.Number() < 1 {
		return 0, fmt.Errorf("%q could mean %s%% or %s%%: write it with its percent sign", text, percent, percent*100)
	}
	return percent, err
}

// YesNo reads the usual spellings of yes and no, and a spreadsheet's own in the larger languages.
func YesNo(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "yes", "y", "true", "t", "1", "1.0", "on", "ja", "wahr", "waar", "oui", "vrai", "sí", "si", "sì", "sim", "verdadero", "verdadeiro", "vero":
		return true, nil
	case "no", "n", "false", "f", "0", "0.0", "off", "nein", "nee", "falsch", "onwaar", "non", "faux", "não", "falso":
		return false, nil
	default:
		return false, fmt.Errorf("%.40q is neither yes nor no", text)
	}
}

// List splits a cell at commas, semicolons, bars and spaces. A JSON array of plain words is a list too.
func List(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;|[]"`, r) })
}

// StandsForNothing reports whether a cell holds what a database or a person writes for an empty one.
func StandsForNothing(text string) bool {
	return slices.Contains([]string{"null", `\n`, "n/a", "none", "undefined", "-", "–", "—"}, strings.ToLower(text))
}

// Intact refuses a code or an ID that a spreadsheet has made up or damaged.
func Intact(text string) error {
	switch {
	case shortened.MatchString(text):
		return fmt.Errorf("a spreadsheet has shortened this to %s, and digits are lost: format the column as text and enter it again", text)
	case summary.MatchString(text):
		return fmt.Errorf("%q looks like a row of totals: remove the row", text)
	case strings.HasPrefix(text, "#") && (strings.HasSuffix(text, "!") || text == "#N/A" || text == "#NAME?"):
		return fmt.Errorf("%.40s is a spreadsheet's error, not a value", text)
	default:
		return nil
	}
}
