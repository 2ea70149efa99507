package bulk_test

import (
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/till/till/bulk"
	"github.com/till/till/emulator/firestoreemu"
)

// BenchmarkCampaign generates a campaign, exports it and imports it into an empty shop, at two sizes.
// Its memory is that of this process, so it means most when Firestore runs in another:
//
//	TILL_FIRESTORE=google go test ./bulk -run '^$' -bench Campaign -benchtime 1x -timeout 30m
func BenchmarkCampaign(b *testing.B) {
	for b.Loop() {
		small, large := measureCampaign(b, 10_000), measureCampaign(b, 100_000)
		for job, cost := range large {
			b.ReportMetric(float64(cost.Calls)/float64(small[job].Calls), job+"-calls-ratio")
			b.ReportMetric(float64(cost.Reads)/float64(small[job].Reads), job+"-reads-ratio")
			if cost.Calls > 12*small[job].Calls || cost.Reads > 12*small[job].Reads {
				b.Errorf("%s: ten times the codes took %+v against %+v", job, cost, small[job])
			}
		}
	}
}

func measureCampaign(b *testing.B, count int) map[string]firestoreemu.Counts {
	costs := map[string]firestoreemu.Counts{}
	measure := func(job string, d desk, work func() error) {
		before, stop, start := d.Tap.Counts(), watchMemory(), time.Now()
		d.Must(work())
		took, cost := time.Since(start), d.Tap.Counts().Sub(before)
		costs[job] = cost
		b.Logf("%-8s %6d codes: %4d calls, %6d reads, %6d writes, %3d MB, %v", job, count, cost.Calls, cost.Reads, cost.Writes, stop()/1e6, took.Round(10*time.Millisecond))
	}
	from, to := newDesk(b), newDesk(b)
	file, err := os.Create(filepath.Join(b.TempDir(), "coupons.csv"))
	from.Must(err)
	defer func() { _ = file.Close() }()
	measure("generate", from, func() error {
		_, err := from.jobs.Generate(b.Context(), spring(count), bulk.Options{})
		return err
	})
	measure("export", from, func() error {
		_, err := from.jobs.ExportCoupons(b.Context(), file, new("spring"), bulk.Options{})
		return err
	})
	_, err = file.Seek(0, io.SeekStart)
	from.Must(err)
	measure("import", to, func() error {
		report, err := to.jobs.ImportCoupons(b.Context(), file, bulk.Options{})
		to.wantCounts(count, 0, 0)(report, err)
		return err
	})
	return costs
}

// watchMemory samples what the Go runtime holds from the system, until stop asks for the peak.
func watchMemory() (stop func() uint64) {
	debug.FreeOSMemory()
	peaks := make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for peak := uint64(0); ; {
			metrics.Read(samples)
			peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case peaks <- peak:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	return func() uint64 { return <-peaks }
}
