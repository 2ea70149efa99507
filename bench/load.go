package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/till/till/emulator/firestoreemu"
)

// result is one measured run.
type result struct {
	latencies []time.Duration // of the requests that succeeded, sorted
	errors    int
	elapsed   time.Duration
	firestore firestoreemu.Counts
}

func (r result) rate() float64 { return float64(len(r.latencies)) / r.elapsed.Seconds() }

func (r result) percentile(p int) time.Duration {
	if len(r.latencies) == 0 {
		return 0
	}
	return r.latencies[(len(r.latencies)-1)*p/100].Round(100 * time.Microsecond)
}

// each spreads a count over the requests that were made.
func (r result) each(count int64) float64 { return float64(count) / float64(len(r.latencies)+r.errors) }

func median(runs []result) result {
	slices.SortFunc(runs, func(a, b result) int { return cmp.Compare(a.rate(), b.rate()) })
	return runs[len(runs)/2]
}

// drive has each caller make one request after another, until count are made or ctx ends.
func drive(ctx context.Context, callers, count int, request func(ctx context.Context, caller, i int) error) (r result) {
	var next atomic.Int64
	var mu sync.Mutex
	var all sync.WaitGroup
	start := time.Now()
	for caller := range callers {
		all.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				sent := time.Now()
				err := request(ctx, caller, i)
				mu.Lock()
				if err != nil {
					r.errors++
				} else {
					r.latencies = append(r.latencies, time.Since(sent))
				}
				mu.Unlock()
			}
		})
	}
	all.Wait()
	r.elapsed = time.Since(start)
	slices.Sort(r.latencies)
	return r
}

// measure runs a load with Firestore's latency on, and counts its Firestore calls.
func (w *world) measure(load func() result) (r result) {
	runtime.GC()
	w.tap.SetLatency(firestoreLatency)
	defer w.tap.SetLatency(0)
	before := w.tap.Counts()
	r = load()
	r.firestore = w.tap.Counts().Sub(before)
	return r
}

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024, IdleConnTimeout: 10 * time.Second}}

// call makes one request, and fails unless it is answered with 200 or 201.
func call(ctx context.Context, method, url, token, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Idempotency-Key", rand.Text())
	}
	reply, err := web.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusCreated {
		return text, fmt.Errorf("%s %s: %d %s", method, url, reply.StatusCode, text)
	}
	return text, err
}

func (t *ticket) capture(ctx context.Context, base string) error {
	_, err := call(ctx, http.MethodPost, base+"/v1/orders/"+t.orderID+"/capture", t.token, "")
	t.paid = err == nil
	return err
}

// readyAnswers asks the local PayPal once for each request, and then answers from memory.
type readyAnswers struct{ bodies sync.Map }

func (a *readyAnswers) RoundTrip(request *http.Request) (*http.Response, error) {
	key := request.Method + request.URL.Path
	body, known := a.bodies.Load(key)
	if !known {
		reply, err := web.Transport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		defer func() { _ = reply.Body.Close() }()
		if body, err = io.ReadAll(reply.Body); err != nil {
			return nil, err
		}
		a.bodies.Store(key, body)
	}
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(bytes.NewReader(body.([]byte))), Request: request}, nil
}
