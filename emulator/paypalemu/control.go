package paypalemu

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// control serves one control as JSON. An empty body is the zero request, and a nil result is {}.
func control[Request any](run func(id string, request Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := readStrictly(r.Body, &request); err != nil {
			writeControlError(w, http.StatusBadRequest, fmt.Errorf("cannot read the JSON body: %w", err))
			return
		}
		result, err := run(r.PathValue("id"), request)
		switch {
		case errors.Is(err, ErrNotFound):
			writeControlError(w, http.StatusNotFound, err)
		case errors.Is(err, ErrUndelivered):
			writeControlError(w, http.StatusBadGateway, err)
		case err != nil:
			writeControlError(w, http.StatusUnprocessableEntity, err)
		case result == nil:
			writeJSON(w, http.StatusOK, none{})
		default:
			writeJSON(w, http.StatusOK, result)
		}
	}
}

func readStrictly(body io.Reader, into any) error {
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the first value")
	}
	return nil
}

func writeControlError(w http.ResponseWriter, status int, err error) {
	writeJSON(w, status, object{"error": err.Error()})
}

type (
	none   struct{}
	object map[string]any
)

// action serves a control that takes nothing and cannot fail.
func action(run func()) http.HandlerFunc {
	return control(func(string, none) (any, error) {
		run()
		return nil, nil
	})
}

// actionOn serves a control that takes only the ID in the path.
func actionOn(run func(id string) error) http.HandlerFunc {
	return control(func(id string, _ none) (any, error) { return nil, run(id) })
}

type amountRequest struct {
	Amount string `json:"amount"`
}

// movement serves a control that takes an amount and makes something with an ID.
func movement(run func(orderID, amount string) (string, error)) http.HandlerFunc {
	return control(func(orderID string, r amountRequest) (any, error) {
		id, err := run(orderID, r.Amount)
		return object{"id": id}, err
	})
}

// duration is written as Go writes it, such as "90s" or "3h".
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return fmt.Errorf(`%q is not a duration such as "90s" or "72h"`, text)
	}
	*d = duration(parsed)
	return nil
}

func required(field string) error { return fmt.Errorf("%s is required", field) }
