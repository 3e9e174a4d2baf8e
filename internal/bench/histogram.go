package bench

import (
	"math"
	"sync/atomic"
	"time"
)

// growth is the ratio of one bucket's bound to the last, and so the precision of a percentile.
const growth = 1.01

// A histogram counts latencies in fixed memory. Its buckets reach from 1 ns to hours.
type histogram [3072]atomic.Int64

func (h *histogram) add(d time.Duration) {
	bucket := math.Ceil(math.Log(float64(max(d, 1))) / math.Log(growth))
	h[min(int(bucket), len(h)-1)].Add(1)
}

func (h *histogram) count() (n int64) {
	for i := range h {
		n += h[i].Load()
	}
	return n
}

// quantile returns a latency that this share of the samples did not exceed, or 0 if there are none.
func (h *histogram) quantile(share float64) time.Duration {
	rank := int64(math.Ceil(share * float64(h.count())))
	for i := 0; rank > 0; i++ {
		if rank -= h[i].Load(); rank <= 0 {
			return time.Duration(math.Pow(growth, float64(i)))
		}
	}
	return 0
}
