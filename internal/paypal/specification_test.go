package paypal_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

const (
	ordersSpec   = "checkout_orders_v2"
	paymentsSpec = "payments_payment_v2"
	disputesSpec = "customer_disputes_v1"
	webhooksSpec = "notifications_webhooks_v1"
	searchSpec   = "reporting_transactions_v1"
)

// specification is PayPal's OpenAPI files, by name.
type specification map[string]*openapi3.T

func loadSpecification(t *testing.T) specification {
	folder := os.Getenv("PAYPAL_OPENAPI_DIR")
	if folder == "" {
		t.Skip("set PAYPAL_OPENAPI_DIR to the openapi folder of github.com/paypal/paypal-rest-api-specifications")
	}
	spec := specification{}
	for _, name := range []string{ordersSpec, paymentsSpec, disputesSpec, webhooksSpec, searchSpec} {
		document, err := openapi3.NewLoader().LoadFromFile(filepath.Join(folder, name+".json"))
		check(t, err)
		spec[name] = document
	}
	// The one correction: the file demands a row, but PayPal answers a search that matches nothing with [].
	spec[searchSpec].Components.Schemas["search_response"].Value.Properties["transaction_details"].Value.MinItems = 0
	return spec
}

func (s specification) validate(file, schema string, body []byte) error {
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return err
	}
	return s[file].Components.Schemas[schema].Value.VisitJSON(value, openapi3.VisitAsResponse())
}

// inspector stands between client and emulator, and reports whatever breaks the specification.
type inspector struct {
	next   http.Handler
	report func(format string, arguments ...any)

	mu   sync.Mutex
	seen map[string]bool // whether each operation that was called has ever succeeded
}

// proxy serves the specified operations and the token, which has no OpenAPI file.
func (i *inspector) proxy(spec specification) http.Handler {
	i.seen = map[string]bool{}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/oauth2/token", i.next)
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { i.report("%s %s is not specified", r.Method, r.URL) })
	for _, document := range spec {
		for path, item := range document.Paths.Map() {
			for method, operation := range item.Operations() {
				route := &routers.Route{Spec: document, Path: path, PathItem: item, Method: method, Operation: operation}
				mux.HandleFunc(method+" "+path, func(w http.ResponseWriter, r *http.Request) { i.inspect(route, w, r) })
			}
		}
	}
	return mux
}

func (i *inspector) inspect(route *routers.Route, w http.ResponseWriter, r *http.Request) {
	options := &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true, IncludeResponseStatus: true}
	request := &openapi3filter.RequestValidationInput{Request: r, Route: route, Options: options, PathParams: map[string]string{}}
	for segment := range strings.SplitSeq(route.Path, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			request.PathParams[name] = r.PathValue(name)
		}
	}
	operation := route.Operation.OperationID
	if err := openapi3filter.ValidateRequest(r.Context(), request); err != nil {
		i.report("the request to %s: %.600v", operation, err)
	}
	reply := httptest.NewRecorder()
	i.next.ServeHTTP(reply, r)
	err := openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Options: options,
		Status: reply.Code, Header: reply.Header(), Body: io.NopCloser(bytes.NewReader(reply.Body.Bytes())),
	})
	if err != nil {
		i.report("the reply %d to %s: %.600v\n%s", reply.Code, operation, err, reply.Body)
	}
	i.mu.Lock()
	i.seen[operation] = i.seen[operation] || reply.Code < 300
	i.mu.Unlock()

	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}
