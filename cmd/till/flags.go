package main

import (
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/till/till/internal/sheet"
)

// wholeNumber reads a flag as a file's cell is read. kong would take 010 for 8.
var wholeNumber = kong.MapperFunc(func(ctx *kong.DecodeContext, into reflect.Value) error {
	typed, err := ctx.Scan.PopValue("number")
	if err != nil {
		return err
	}
	number, err := sheet.Whole(typed.String(), 0, math.MaxInt32)
	into.SetInt(number)
	return err
})

// percentFlag is a rate, with or without its sign.
type percentFlag float64

func (p *percentFlag) UnmarshalText(text []byte) error {
	percent, err := sheet.Percent(string(text))
	*p = percentFlag(percent.Number())
	return err
}

// amountsFlag collects an amount for each currency. kong's own maps keep the last of two without a word.
type amountsFlag map[string]string

func (a *amountsFlag) UnmarshalText(text []byte) error {
	currency, amount, complete := strings.Cut(string(text), "=")
	if !complete {
		return fmt.Errorf("write %q like USD=5.00", text)
	}
	if _, twice := (*a)[currency]; twice {
		return fmt.Errorf("%s is given twice", currency)
	}
	if *a == nil {
		*a = amountsFlag{}
	}
	(*a)[currency] = amount
	return nil
}
