package main

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/till/till/bulk"
	"github.com/till/till/coupons"
)

type couponsCommand struct {
	Generate generateCommand      `cmd:"" help:"Make a campaign of unguessable single-use codes. Safe to run again."`
	Import   importCouponsCommand `cmd:"" help:"Add the coupons in a CSV file. Safe to run again."`
	Export   exportCouponsCommand `cmd:"" help:"Write coupons to standard output as CSV."`
}

type importCouponsCommand struct {
	Source    fileToImport `embed:""`
	Overwrite bool         `help:"Change the coupons that differ from the file. Their counts of uses stay."`
}

func (c importCouponsCommand) Run(ctx context.Context) error {
	return c.Source.run(ctx, bulk.Service.ImportCoupons, c.Overwrite)
}

type exportCouponsCommand struct {
	Campaign *string `help:"Only this campaign's coupons."`
}

func (c exportCouponsCommand) Run(ctx context.Context) error {
	_, err := runJob(ctx, bulk.Options{}, func(jobs bulk.Service, opts bulk.Options) (int, error) {
		if term.IsTerminal(int(os.Stdout.Fd())) {
			opts.Progress = nil // A bar would be drawn across the rows.
		}
		return jobs.ExportCoupons(ctx, os.Stdout, c.Campaign, opts)
	})
	return err
}

type generateCommand struct {
	Campaign string `required:"" help:"The campaign's name."`
	Count    int    `required:"" help:"How many codes the campaign has in all, up to 1000000."`
	Prefix   string `help:"Stands before each code, with a hyphen."`
	DryRun   bool   `help:"Check the request, and write nothing."`

	Name                 string      `group:"Terms" help:"A name for each coupon."`
	PercentOff           percentFlag `group:"Terms" help:"The discount, from 0.01% to 100%."`
	MaxDiscount          amountsFlag `group:"Terms" placeholder:"USD=20.00" help:"Caps --percent-off. Repeat it for each currency."`
	AmountOff            amountsFlag `group:"Terms" placeholder:"USD=5.00" help:"A fixed discount. Repeat it for each currency."`
	BonusCredits         int64       `group:"Terms" help:"Extra credits, once per order."`
	MaxQuantity          *int64      `group:"Terms" help:"How many units are discounted. Default 1."`
	MaxUses              *int64      `group:"Terms" help:"Uses of each code. Default 1."`
	MaxUsesPerUser       *int64      `group:"Terms" help:"Uses of each code by one buyer. Default 1; 0 lifts it."`
	StartsAt             string      `group:"Terms" placeholder:"DATE" help:"When the codes start."`
	ExpiresAt            string      `group:"Terms" placeholder:"DATE" help:"A time, or the last day on which they are valid."`
	Packs                []string    `group:"Terms" help:"The packs that they apply to. Default all."`
	MinSubtotal          amountsFlag `group:"Terms" placeholder:"USD=30.00" help:"The smallest order. Repeat it for each currency."`
	FirstPurchaseOnly    bool        `group:"Terms" help:"Only for a buyer's first purchase."`
	CombinesWithReferral bool        `group:"Terms" help:"Allow a referral code on the same order."`
}

func (c generateCommand) Run(ctx context.Context) error {
	request := bulk.Campaign{Name: c.Campaign, Count: c.Count, Prefix: c.Prefix, Coupon: coupons.Spec{
		Name: c.Name, PercentOff: float64(c.PercentOff), MaxDiscount: c.MaxDiscount, AmountOff: c.AmountOff, BonusCredits: c.BonusCredits,
		MaxQuantity: c.MaxQuantity, MaxUses: c.MaxUses, MaxUsesPerUser: c.MaxUsesPerUser, StartsAt: c.StartsAt, ExpiresAt: c.ExpiresAt,
		Packs: c.Packs, MinSubtotal: c.MinSubtotal, FirstPurchaseOnly: c.FirstPurchaseOnly, CombinesWithReferral: c.CombinesWithReferral,
	}}
	result, err := runJob(ctx, bulk.Options{DryRun: c.DryRun}, func(jobs bulk.Service, opts bulk.Options) (bulk.Generated, error) {
		return jobs.Generate(ctx, request, opts)
	})
	switch {
	case err != nil:
		return err
	case c.DryRun:
		fmt.Printf("Dry run: %d codes to make, for %d in all.\n", result.Created, result.Count)
	default:
		fmt.Printf("Made %d codes, for %d in all. To fetch them: till coupons export --campaign %q\n", result.Created, result.Count, result.Campaign)
	}
	return nil
}
