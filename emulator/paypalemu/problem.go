package paypalemu

import (
	"net/http"
	"strings"
	"unicode/utf8"
)

// problem is PayPal's error body.
type problem struct {
	status       int
	Name         string   `json:"name"`
	Message      string   `json:"message"`
	DebugID      string   `json:"debug_id"`
	Details      []detail `json:"details,omitempty"`
	Links        []link   `json:"links,omitempty"`
	TotalItems   int      `json:"total_items,omitempty"`
	MaximumItems int      `json:"maximum_items,omitempty"`
}

type detail struct {
	Field       string `json:"field,omitempty"`
	Issue       string `json:"issue"`
	Description string `json:"description,omitempty"`
}

func (p *problem) Error() string {
	if len(p.Details) == 0 {
		return p.Name + ": " + p.Message
	}
	return strings.TrimSpace(p.Details[0].Issue + ": " + p.Details[0].Description)
}

func (p *problem) reply() reply { return reply{p.status, *p} }

func newProblem(status int) *problem {
	return &problem{status: status, Name: headlines[status].name, Message: headlines[status].message}
}

func refuse(status int, issue, field string) *problem {
	p := newProblem(status)
	p.Details = []detail{{field, issue, descriptions[issue]}}
	p.Links = []link{{"https://developer.paypal.com/docs/api/orders/v2/#error-" + issue, "information_link", http.MethodGet}}
	return p
}

func invalid(issue, field string) *problem { return refuse(http.StatusBadRequest, issue, field) }

func missing(field string) *problem { return invalid("MISSING_REQUIRED_PARAMETER", field) }

func unprocessable(issue string) *problem { return refuse(http.StatusUnprocessableEntity, issue, "") }

func notFound() *problem { return refuse(http.StatusNotFound, "INVALID_RESOURCE_ID", "") }

func forbidden() *problem { return refuse(http.StatusForbidden, "PERMISSION_DENIED", "") }

// saying replaces the description, where PayPal words one issue differently from call to call.
func (p *problem) saying(description string) *problem {
	p.Details[0].Description = description
	return p
}

func checkLength(field, text string, most int) error {
	if utf8.RuneCountInString(text) > most {
		return invalid("INVALID_STRING_LENGTH", field)
	}
	return nil
}

// PayPal's OpenAPI files fix the texts below as enumerations, slips of punctuation included.

var headlines = map[int]struct{ name, message string }{
	http.StatusBadRequest:          {"INVALID_REQUEST", "Request is not well-formed, syntactically incorrect, or violates schema."},
	http.StatusUnauthorized:        {"AUTHENTICATION_FAILURE", "Authentication failed due to missing authorization header, or invalid authentication credentials."},
	http.StatusForbidden:           {"NOT_AUTHORIZED", "Authorization failed due to insufficient permissions."},
	http.StatusNotFound:            {"RESOURCE_NOT_FOUND", "The specified resource does not exist."},
	http.StatusConflict:            {"RESOURCE_CONFLICT", "The server has detected a conflict while processing this request."},
	http.StatusUnprocessableEntity: {"UNPROCESSABLE_ENTITY", "The requested action could not be performed, semantically incorrect, or failed business validation."},
	http.StatusTooManyRequests:     {"RATE_LIMIT_REACHED", "Too many requests. Blocked due to rate limiting."},
}

var descriptions = map[string]string{
	"AMOUNT_MISMATCH":                        "Should equal item_total + tax_total + shipping + handling + insurance - shipping_discount - discount.",
	"CANNOT_BE_NEGATIVE":                     "Must be greater than or equal to 0. If the currency supports decimals, only two decimal place precision is supported.",
	"CANNOT_BE_ZERO_OR_NEGATIVE":             "Must be greater than zero. If the currency supports decimals, only two decimal place precision is supported.",
	"CAPTURE_FULLY_REFUNDED":                 "The capture has already been fully refunded",
	"DECIMALS_NOT_SUPPORTED":                 "Currency does not support decimals. Please refer to https://developer.paypal.com/docs/api/reference/currency-codes/ for more information.",
	"DECIMAL_PRECISION":                      "If the currency supports decimals, only two decimal place precision is supported.",
	"DUPLICATE_INVOICE_ID":                   "Duplicate Invoice ID detected. To avoid a potential duplicate transaction your account setting requires that Invoice Id be unique for each transaction.",
	"FIELD_NOT_PATCHABLE":                    "Field cannot be patched.",
	"INSTRUMENT_DECLINED":                    "The instrument presented  was either declined by the processor or bank, or it can't be used for this payment.",
	"INVALID_CURRENCY_CODE":                  "Currency code is invalid or is not currently supported. Please refer https://developer.paypal.com/api/rest/reference/currency-codes/ for list of supported currency codes.",
	"INVALID_PARAMETER_SYNTAX":               "The value of a field does not conform to the expected format.",
	"INVALID_PARAMETER_VALUE":                "A parameter value is not valid.",
	"INVALID_RESOURCE_ID":                    "Specified resource ID does not exist. Please check the resource ID and try again.",
	"INVALID_STRING_LENGTH":                  "The value of a field is either too short or too long",
	"ITEM_TOTAL_MISMATCH":                    "Should equal sum of (unit_amount * quantity) across all items for a given purchase_unit.",
	"ITEM_TOTAL_REQUIRED":                    "If item details are specified (items.unit_amount and items.quantity) corresponding amount.breakdown.item_total is required.",
	"MALFORMED_REQUEST_JSON":                 "The request JSON is not well formed.",
	"MAX_VALUE_EXCEEDED":                     "Should be less than or equal to 999999999999999.99.",
	"MISSING_REQUIRED_PARAMETER":             "A required parameter is missing.",
	"MULTI_CURRENCY_ORDER":                   "Multiple differing values of currency_code are not supported. Entire Order request must have the same currency_code.",
	"NOT_SUPPORTED":                          "This field is not currently supported.",
	"ORDER_ALREADY_CAPTURED":                 "Order already captured.If 'intent=CAPTURE' only one capture per order is allowed.",
	"ORDER_ALREADY_COMPLETED":                "The order cannot be patched after it is completed.",
	"ORDER_NOT_APPROVED":                     "Payer has not yet approved the Order for payment. Please redirect the payer to the 'rel':'approve' url returned as part of the HATEOAS links within the Create Order call or provide a valid `payment_source` in the request.",
	"PAYPAL_REQUEST_ID_REQUIRED":             "A PayPal-Request-Id is required if you are trying to process payment for an Order. Please specify a PayPal-Request-Id or Create the Order without a 'payment_source' specified.",
	"PENDING_CAPTURE":                        "Cannot initiate a refund as the capture is pending. Capture is typically pending when the payer has funded the transaction using e-check/bank funded.",
	"PERMISSION_DENIED":                      "You do not have permission to access or perform operations on this resource.",
	"PREVIOUS_REQUEST_IN_PROGRESS":           "A previous request on this resource is currently in progress. Please wait for sometime and try again. It is best to space out the initial and the subsequent request(s) to avoid receiving this error.",
	"REFERENCE_ID_NOT_FOUND":                 "Filter expression value is incorrect. Please check the value of the reference_id and try again.",
	"REFUND_AMOUNT_EXCEEDED":                 "The refund amount must be less than or equal to the capture amount that has not yet been refunded.",
	"REFUND_CAPTURE_CURRENCY_MISMATCH":       "Refund must be in the same currency as the capture",
	"REFUND_FAILED_INSUFFICIENT_FUNDS":       "Capture could not be refunded due to insufficient funds. Please check to see if you have sufficient funds in your PayPal account or if the bank account linked to your PayPal account is verified and has sufficient funds.",
	"REFUND_NOT_ALLOWED":                     "Capture cannot be refunded.",
	"REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK": "Refunds are not allowed on this capture due to a chargeback on the card or bank. Please contact the payee to resolve the chargeback.",
	"REFUND_TIME_LIMIT_EXCEEDED":             "You are over the time limit to perform a refund on this capture",
	"TRANSACTION_DISPUTED":                   "Partial refunds cannot be offered at this time because there is an open case on this transaction. Visit the PayPal Resolution Center to review this case.",
	"TRANSACTION_REFUSED":                    "The request was refused.",
}
