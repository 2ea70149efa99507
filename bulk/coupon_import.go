package bulk

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/till/till/coupons"
	"github.com/till/till/internal/calendar"
	"github.com/till/till/internal/sheet"
	"github.com/till/till/internal/store"
)

// ImportCoupons adds the coupons of a CSV file, once all of it is known to be sound.
func (s Service) ImportCoupons(ctx context.Context, file io.Reader, opts Options) (Report, error) {
	names := exportHeader()
	layout := sheet.Layout{Required: names[:1], Optional: append(names[1:], "currency"), Unlisted: currencyColumns()}
	return s.importFile(ctx, file, format{layout: layout, plan: func(row *sheet.Row) step { return s.planCoupon(row, opts.Overwrite) }}, opts)
}

// couponRow is a row whose cells can all be read. What it means depends on the stored coupon.
type couponRow struct {
	*sheet.Row
	rules     coupons.Rules
	spec      coupons.Spec
	uses      int64
	createdAt time.Time
}

func (s Service) planCoupon(row *sheet.Row, overwrite bool) step {
	c := couponRow{Row: row, rules: s.Rules}
	for _, each := range columns {
		row.Note(each.name, each.read(&c.spec, row))
	}
	code, err := coupons.ParseCode(c.spec.Code)
	if c.spec.Code == "" {
		err = errors.New("the row has no code")
	}
	if sheet.Intact(c.spec.Code) == nil {
		row.Note("code", err)
	}
	c.uses, err = readCount(cmp.Or(row.Cell("uses"), "0"))
	row.Note("uses", err)
	if text := row.Cell("created_at"); text != "" {
		c.createdAt, err = calendar.Start(text, s.Rules.Zone)
		row.Note("created_at", err)
	}
	return step{subject: code, keys: []store.Key{coupons.Coupons.Key(code)}, apply: func(tx *store.Tx) (effect, []sheet.Fault) {
		if stored, found := coupons.Coupons.Peek(tx, code); found {
			return c.update(tx, stored, overwrite)
		}
		return created, c.create(tx)
	}}
}

// create counts the row's uses as made before Till, so that a used code stays used.
func (c couponRow) create(tx *store.Tx) []sheet.Fault {
	coupon, faults := parse(c.rules, c.spec, c.uses)
	if faults == nil {
		coupon.Uses, coupon.ImportedUses, coupon.CreatedAt = c.uses, c.uses, cmp.Or(c.createdAt, tx.Now)
		coupons.Coupons.Put(tx, coupon.Code, coupon)
	}
	return faults
}

// update lays the file's columns over the stored coupon, and never touches its count.
func (c couponRow) update(tx *store.Tx, stored coupons.Coupon, overwrite bool) (effect, []sheet.Fault) {
	spec := stored.Spec()
	for _, each := range columns {
		_ = each.read(&spec, c.Row) // planCoupon has read the same cells.
	}
	// A pack that has left the catalogue must not keep an export from coming back.
	c.rules.Packs = slices.Concat(c.rules.Packs, stored.Packs)
	coupon, faults := parse(c.rules, spec, stored.Uses)
	if faults != nil {
		return unchanged, faults
	}
	if c.uses > stored.Uses {
		return unchanged, faultIn("uses", "%s has %d uses in Till, and an import does not change that count: empty this cell, or disable the coupon", stored.Code, stored.Uses)
	}
	name, have, want := firstDifference(stored.Spec(), coupon.Spec())
	if name == "" {
		return unchanged, nil
	}
	if !overwrite {
		return unchanged, faultIn(name, "%s exists with %q here, not %q: ask to overwrite if the file is right", stored.Code, have, want)
	}
	coupon.Uses, coupon.ImportedUses, coupon.CreatedAt = stored.Uses, stored.ImportedUses, stored.CreatedAt
	coupons.Coupons.Put(tx, coupon.Code, coupon)
	return updated, nil
}

func parse(rules coupons.Rules, spec coupons.Spec, uses int64) (coupon coupons.Coupon, faults []sheet.Fault) {
	coupon, err := rules.Parse(spec)
	fields, _ := errors.AsType[coupons.FieldErrors](err)
	for _, each := range fields {
		faults = append(faults, sheet.Fault{Column: each.Field, Message: each.Cause.Error()})
	}
	if coupon.MaxUses > 0 && coupon.MaxUses < uses {
		faults = faultIn("max_uses", "%d is fewer than the coupon's %d uses", coupon.MaxUses, uses)
	}
	return coupon, faults
}

// firstDifference names the first column in which two coupons differ, and gives both cells.
func firstDifference(a, b coupons.Spec) (name, inA, inB string) {
	for _, each := range columns {
		if inA, inB = each.write(&a), each.write(&b); inA != inB {
			return each.name, inA, inB
		}
	}
	return "", "", ""
}
