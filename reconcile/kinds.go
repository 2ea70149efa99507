package reconcile

// Kind names a sort of finding.
type Kind string

// The kinds of finding.
const (
	PaymentOnlyInTill   Kind = "payment_only_in_till"
	PaymentOnlyAtPayPal Kind = "payment_only_at_paypal"
	PaymentDiffers      Kind = "payment_differs"
	PaymentWithoutOrder Kind = "payment_without_order"
	ReturnOnlyInTill    Kind = "return_only_in_till"
	ReturnOnlyAtPayPal  Kind = "return_only_at_paypal"
	ReturnDiffers       Kind = "return_differs"
	RefundOwed          Kind = "refund_owed"
	DisputeUnreadable   Kind = "dispute_unreadable"
	TotalsDiffer        Kind = "totals_differ"

	OrderInconsistent Kind = "order_inconsistent"
	OrderEntries      Kind = "order_entries"
	OrderCoupon       Kind = "order_coupon"
	OrderReward       Kind = "order_reward"
	DeadClaim         Kind = "dead_claim"
	EntryUnbalanced   Kind = "entry_unbalanced"
	EntryWithoutOrder Kind = "entry_without_order"
	JournalBroken     Kind = "journal_broken"
	AccountBalance    Kind = "account_balance"
	AccountHeld       Kind = "account_held"
	CouponCount       Kind = "coupon_count"
	CouponOverLimit   Kind = "coupon_over_limit"
	ReferrerTotal     Kind = "referrer_total"

	ParticipantDisagrees Kind = "participant_disagrees"
	OrderUnproven        Kind = "order_unproven"
)

const (
	repairIt  = "Run till reconcile --repair. If the finding stays, "
	reportIt  = "Look in Firestore's audit log for a write from outside Till. If there is none, report a fault in Till. "
	adjustIt  = "Put the user's credits right with an adjustment, and resolve this with a note."
	lookItUp  = "look the ID up at PayPal, put the buyer's credits right with an adjustment, and resolve this with a note."
	restoreIt = "Set the stored figure to the recomputed one in Firestore."
)

var nextSteps = map[Kind]string{
	PaymentOnlyInTill:   "Check that the PayPal credentials are this shop's. If they are, " + lookItUp,
	PaymentOnlyAtPayPal: repairIt + "refund the payment at PayPal and resolve this with a note.",
	PaymentDiffers:      repairIt + lookItUp,
	PaymentWithoutOrder: "Look the payment up at PayPal. Refund it there, or grant its credits, and resolve this with a note.",
	ReturnOnlyInTill:    "The buyer may not have the money: " + lookItUp,
	ReturnOnlyAtPayPal:  repairIt + lookItUp,
	ReturnDiffers:       repairIt + lookItUp,
	RefundOwed:          "Replay the refund's dead letter, or refund the order.",
	DisputeUnreadable:   "Look the dispute up at PayPal. If it is one of this shop's and was lost, adjust the buyer's credits. Resolve this with a note.",
	TotalsDiffer:        "Compare that day's till orders export with PayPal's activity report, and resolve this with a note.",

	OrderInconsistent: reportIt + adjustIt,
	OrderEntries:      reportIt + adjustIt,
	OrderCoupon:       reportIt + "Check the coupon's limit, and resolve this with a note.",
	OrderReward:       reportIt + adjustIt,
	DeadClaim:         repairIt + "read the order's timeline and resolve this with a note.",
	EntryUnbalanced:   reportIt + "Restore the entry from a backup.",
	EntryWithoutOrder: reportIt + "Restore the order from a backup.",
	JournalBroken:     reportIt + "Restore the entries from a backup.",
	AccountBalance:    reportIt + restoreIt,
	AccountHeld:       reportIt + restoreIt,
	CouponCount:       reportIt + restoreIt,
	CouponOverLimit:   "If the limit was lowered after these uses, resolve this with a note. If not, disable the coupon and report a fault in Till.",
	ReferrerTotal:     reportIt + restoreIt,

	ParticipantDisagrees: "Put the order right in that service and have it confirm again.",
	OrderUnproven:        "If one of Till's own parts is silent, run till reconcile. If it is one of your services, look for its webhook among the dead letters.",
}
