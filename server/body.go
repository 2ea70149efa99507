package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/store"
)

const (
	smallBody = 64 << 10
	largeBody = 1 << 20
	// freeBytes of each body are not counted, so that large bodies cannot crowd out ordinary ones.
	freeBytes = 4 << 10
)

// meteredBody counts bytes against a lane as they arrive, so that announcing a body reserves nothing.
type meteredBody struct {
	source     io.Reader
	lane       *lane
	read, held int64
}

func (m *meteredBody) Read(into []byte) (int, error) {
	n, err := m.source.Read(into)
	m.read += int64(n)
	if more := m.read - freeBytes - m.held; more > 0 {
		if !m.lane.bytes.TryAcquire(more) {
			return 0, store.ErrBusy.Saying("The server is at its limit of %d MiB of request bodies at once. Please try again.", m.lane.maxBytes>>20)
		}
		m.held += more
	}
	return n, err
}

func (m *meteredBody) release() {
	if m.held > 0 {
		m.lane.bytes.Release(m.held)
	}
}

// readBody reads the whole body from source, and leaves it in the request to be read again.
func (e endpoint) readBody(c echo.Context, source io.Reader) ([]byte, error) {
	request, limit := c.Request(), cmp.Or(e.maxBody, smallBody)
	if request.ContentLength == 0 {
		return nil, nil
	}
	if request.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	if e.streamsBody {
		_ = http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(e.timeout))
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(source, limit+1))
	switch {
	case errors.Is(err, store.ErrBusy):
		return nil, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, ErrTooSlow.Saying("The request did not arrive within the limit of %v.", readTimeout)
	case err != nil:
		return nil, ErrNotJSON.Saying("The request body was cut short.")
	case int64(len(body)) > limit:
		return nil, tooLarge(limit)
	case len(body) > smallBody && e.largeFor != "" && fieldOf(body, e.largeFor) == nil:
		return nil, ErrTooLarge.Saying("Without %s, the request body has a limit of %d KiB (%d bytes).", e.largeFor, smallBody>>10, smallBody)
	case e.neverNull != "" && string(fieldOf(body, e.neverNull)) == "null":
		return nil, fault.ErrInvalid.Saying("%s: it is null; to mean all, leave it out", e.neverNull)
	}
	// net/http tidies up through its own copy of the request, which must keep the original body.
	again := *request
	again.Body = io.NopCloser(bytes.NewReader(body))
	c.SetRequest(&again)
	return body, nil
}

func tooLarge(limit int64) error {
	if limit%(1<<20) == 0 {
		return ErrTooLarge.Saying("The request body has a limit of %d MiB (%d bytes).", limit>>20, limit)
	}
	return ErrTooLarge.Saying("The request body has a limit of %d KiB (%d bytes).", limit>>10, limit)
}

func fieldOf(body []byte, name string) json.RawMessage {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(body, &fields) // What is not an object has no fields.
	for given, value := range fields {
		if strings.EqualFold(given, name) {
			return value
		}
	}
	return nil
}
