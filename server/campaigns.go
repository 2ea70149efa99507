package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"golang.org/x/sync/semaphore"

	"github.com/till/till/bulk"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/sheet"
	"github.com/till/till/internal/store"
)

const (
	// bulkTimeout is the longest that Cloud Run lets a request take.
	bulkTimeout = time.Hour
	maxFile     = 256 << 20
	// importsAtOnce bounds the uploaded files that an instance holds.
	importsAtOnce = 2
)

// FileProblem is a problem that lists a file's faults.
type FileProblem struct {
	Problem
	Faults []sheet.Fault `json:"faults,omitempty" doc:"The first 100, by row."`
}

type generateInput struct {
	DryRun bool `query:"dry_run" doc:"Check the request and write nothing."`
	Body   bulk.Campaign
}

// Resolve is for huma.
func (in *generateInput) Resolve(ctx huma.Context) []error {
	in.DryRun = in.DryRun || isEmptyParam(ctx, "dry_run")
	return nil
}

// isEmptyParam sees ?dry_run and ?dry_run=, which huma takes for its absence.
func isEmptyParam(ctx huma.Context, name string) bool {
	address := ctx.URL()
	return slices.Contains(address.Query()[name], "")
}

// isBareFlag sees only the first of those, since an unset variable must not switch on what does harm.
func isBareFlag(ctx huma.Context, name string) bool {
	return slices.Contains(strings.Split(ctx.URL().RawQuery, "&"), name)
}

type exportCouponsInput struct {
	Campaign string `query:"campaign" maxLength:"255" doc:"Only this campaign's coupons."`
	only     *string
}

// Resolve is for huma.
func (in *exportCouponsInput) Resolve(ctx huma.Context) []error {
	if in.Campaign != "" || isEmptyParam(ctx, "campaign") {
		in.only = &in.Campaign
	}
	return nil
}

type importCouponsInput struct {
	DryRun    bool `query:"dry_run" doc:"Check the file and write nothing."`
	Overwrite bool `query:"overwrite" doc:"Change the coupons that differ from the file. Their counts of uses stay."`
	file      io.Reader
}

// Resolve takes the body as a stream, which huma would otherwise hold in memory.
func (in *importCouponsInput) Resolve(ctx huma.Context) []error {
	c := humaecho.UnwrapV4(ctx)
	in.file = uploadedFile{http.MaxBytesReader(c.Response(), c.Request().Body, maxFile)}
	in.DryRun, in.Overwrite = in.DryRun || isEmptyParam(ctx, "dry_run"), in.Overwrite || isBareFlag(ctx, "overwrite")
	return nil
}

// uploadedFile blames the sender, not the server, for an upload that fails.
type uploadedFile struct{ io.Reader }

func (u uploadedFile) Read(into []byte) (int, error) {
	n, err := u.Reader.Read(into)
	_, overLimit := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	case overLimit:
		return n, tooLarge(maxFile)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return n, ErrTooSlow
	default:
		return n, fault.ErrInvalid.Saying("The file was cut short, so nothing was imported.")
	}
}

func (s *Server) campaignRoutes() {
	jobs := bulk.Service{Store: s.Coupons.Store, Rules: s.Coupons.Rules}
	handle(s, endpoint{access: operators, route: "POST /v1/admin/campaigns", id: "generate-campaign", summary: "Generate single-use codes; safe to repeat", timeout: bulkTimeout},
		func(ctx context.Context, _ caller, in *generateInput) (bulk.Generated, error) {
			return jobs.Generate(ctx, in.Body, bulk.Options{DryRun: in.DryRun})
		})
	s.couponImportRoute(jobs)
	s.couponExportRoute(jobs)
}

func csvContent() map[string]*huma.MediaType {
	return map[string]*huma.MediaType{"text/csv": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
}

func (s *Server) couponImportRoute(jobs bulk.Service) {
	op := s.operation(endpoint{
		access: operators, route: "POST /v1/admin/coupon-imports", id: "import-coupons", summary: "Import coupons from a CSV file; safe to repeat",
		timeout: bulkTimeout, maxBody: maxFile, streamsBody: true,
	})
	op.RequestBody = &huma.RequestBody{Content: csvContent()}
	op.Responses["200"] = s.response("What the import did, or would do.", "application/json", reflect.TypeFor[bulk.Report]())
	op.Responses["422"] = s.response("The file has faults, and nothing was imported.", problemType, reflect.TypeFor[FileProblem]())
	places := semaphore.NewWeighted(importsAtOnce)
	register(s, op, func(ctx context.Context, _ caller, in *importCouponsInput) (*reply[any], error) {
		if !places.TryAcquire(1) {
			return nil, store.ErrBusy.Saying("The server is at its limit of %d imports at once. Please try again.", importsAtOnce)
		}
		defer places.Release(1)
		report, err := jobs.ImportCoupons(ctx, in.file, bulk.Options{DryRun: in.DryRun, Overwrite: in.Overwrite})
		if !errors.Is(err, bulk.ErrFaulty) {
			return &reply[any]{Status: http.StatusOK, Body: report}, err
		}
		// A browser shows no answer to an upload that was cut off.
		_, _ = io.Copy(io.Discard, in.file)
		problem := &FileProblem{*s.problemOf(ctx, err), report.Faults}
		return &reply[any]{Status: problem.Status, Body: problem}, nil
	})
}

func (s *Server) couponExportRoute(jobs bulk.Service) {
	op := s.operation(endpoint{access: operators, route: "GET /v1/admin/coupon-export", id: "export-coupons", summary: "Export coupons as a CSV file", timeout: bulkTimeout})
	op.Responses["200"] = &huma.Response{Description: "The coupons, in the order of their codes.", Content: csvContent()}
	register(s, op, func(ctx context.Context, _ caller, in *exportCouponsInput) (*huma.StreamResponse, error) {
		return s.download(ctx, "coupons.csv", func(file io.Writer) error {
			_, err := jobs.ExportCoupons(ctx, file, in.only, bulk.Options{})
			return err
		}), nil
	})
}

// download streams a CSV file. A failure after the first bytes breaks the connection, so that a part
// never passes for the whole.
func (s *Server) download(ctx context.Context, name string, write func(io.Writer) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		c := humaecho.UnwrapV4(stream)
		header := c.Response().Header()
		header.Set("Content-Type", "text/csv; charset=utf-8")
		header.Set("Content-Disposition", `attachment; filename="`+name+`"`)
		err := write(c.Response())
		if err == nil {
			return
		}
		if c.Response().Committed {
			s.Log.WarnContext(ctx, "a download was cut short", "file", name, "error", err)
			panic(http.ErrAbortHandler)
		}
		header.Del("Content-Disposition")
		s.writeProblem(err, c)
	}}
}
