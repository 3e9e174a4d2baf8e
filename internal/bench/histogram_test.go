package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	var h histogram
	assert.Zero(t, h.quantile(0.5))
	for i := range 1000 {
		h.add(time.Duration(i+1) * time.Millisecond)
	}
	assert.EqualValues(t, 1000, h.count())
	for _, share := range []float64{0.001, 0.5, 0.99, 1} {
		assert.InEpsilon(t, share, h.quantile(share).Seconds(), 0.01)
	}
}

func TestExtremeLatenciesAreCounted(t *testing.T) {
	var h histogram
	h.add(0)
	h.add(1000 * time.Hour)
	assert.EqualValues(t, 2, h.count())
}
