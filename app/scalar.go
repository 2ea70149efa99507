package app

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"github.com/till/till/internal/money"
	"github.com/till/till/internal/sheet"
	"github.com/till/till/server"
)

// scalar is a YAML value as it was typed, so that 9.99 never passes through a float, and its line.
type scalar struct {
	text string
	line int
}

func (s *scalar) UnmarshalYAML(node ast.Node) error {
	s.line = node.GetToken().Position.Line
	switch node := node.(type) {
	case *ast.NullNode:
	case *ast.LiteralNode:
		s.text = strings.TrimSpace(node.Value.Value)
	case ast.ScalarNode:
		s.text = strings.TrimSpace(node.GetToken().Value)
	default:
		return fmt.Errorf("line %d: a single value is needed here", s.line)
	}
	return nil
}

func (s scalar) given() bool { return s.text != "" }

// checker turns scalars into values, and collects what is wrong with them.
type checker struct {
	faults []error
	// near is the line to blame for a value that is missing.
	near int
}

func (c *checker) require(holds bool, key string, at scalar, format string, args ...any) {
	if holds {
		return
	}
	if line := cmp.Or(at.line, c.near); line > 0 {
		key = fmt.Sprintf("line %d: %s", line, key)
	}
	c.faults = append(c.faults, fmt.Errorf("%s: %s", key, fmt.Sprintf(format, args...)))
}

func (c *checker) number(key string, given scalar, least, most int64) int64 {
	number, err := sheet.Whole(cmp.Or(given.text, "0"), least, most)
	if err != nil && !given.given() {
		err = errors.New("it is missing")
	}
	c.require(err == nil, key, given, "%v", err)
	return number
}

func (c *checker) percent(key string, given scalar) money.Percent {
	percent, err := sheet.Percent(cmp.Or(given.text, "0"))
	c.require(err == nil, key, given, "%v", err)
	return percent
}

// maxPrice keeps a hundred of anything far from overflow.
const maxPrice = 1e12

func (c *checker) price(name string, given scalar) (money.Currency, money.Amount) {
	currency, currencyErr := money.ParseCurrency(name)
	plain, numberErr := sheet.Decimal(given.text)
	amount, err := currency.Parse(plain)
	if err == nil && (amount <= 0 || amount > maxPrice) {
		err = fmt.Errorf("a price is above zero and at most %s", currency.Format(maxPrice))
	}
	err = cmp.Or(currencyErr, numberErr, err)
	c.require(err == nil, "prices", given, "%v", err)
	return currency, amount
}

func (c *checker) dayOfYear(key string, given scalar) (time.Month, int) {
	for _, layout := range []string{"01-02", "January 2", "2 January", "Jan 2", "2 Jan"} {
		// 2001 has no 29 February, which cannot start every year.
		if day, err := time.Parse("2006 "+layout, "2001 "+given.text); err == nil {
			return day.Month(), day.Day()
		}
	}
	c.require(false, key, given, `%q is not a day of the year: write the month first, as in "04-01", or "April 1"`, given.text)
	return time.January, 1
}

func (c *checker) address(key string, given scalar) *url.URL {
	address, err := url.Parse(given.text)
	c.require(err == nil && address.Scheme != "" && address.Host != "", key, given, "%q is not an address such as https://app.example.com/ or myapp://checkout", given.text)
	return cmp.Or(address, &url.URL{})
}

// webAddress allows plain HTTP only on this machine.
func (c *checker) webAddress(key string, given scalar) string {
	address := c.address(key, given)
	c.require(address.Host == "" || address.Scheme == "https" || address.Scheme == "http" && server.IsLoopback(address), key, given, "it must start with https://")
	return address.String()
}
