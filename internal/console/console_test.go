package console

import (
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLabelsAreUnmistakableAndComeBack(t *testing.T) {
	for name, shown := range map[string]string{
		"": "", "plain név": "plain név", `a\b"`: `a\b"`, "'a'": "'a'",
		"a ": `"a "`, `"a"`: `"\"a\""`, "a\xff": `"a\xff"`, "a\nb": `"a\nb"`, "a\u202eb": `"a\u202eb"`,
	} {
		assert.Equal(t, shown, label(name).String())
		assert.Equal(t, name, unlabel(shown))
	}
}

func TestValuesThatAFieldWouldChangeAreEscaped(t *testing.T) {
	for data, escaped := range map[string]bool{"a\n\tb": false, `"a"`: false, "👩\u200d💻": false, "a\r\n": true, "\x00": true, "\xff": true} {
		assert.Equal(t, escaped, wholeValue(data).Escaped, "%q", data)
	}
}

func TestAPreviewEndsBetweenCharacters(t *testing.T) {
	for padding := range utf8.UTFMax {
		data := strings.Repeat("a", padding) + strings.Repeat("🌳", previewBytes)
		start := preview(data)
		assert.Equal(t, value{Text: data[:len(start.Text)], Cut: true, Size: len(data)}, start)
	}
}

func TestAPassOpensOnlyWhereAndWhileItIsGood(t *testing.T) {
	issuer, now, ann := newPasses(), time.Now(), credentials{"ann", "secret"}
	pass := issuer.issue(ann, now)
	opened, err := issuer.open(pass, now.Add(passLifetime-time.Minute))
	require.NoError(t, err)
	assert.Equal(t, ann, opened)
	_, err = issuer.open(pass, now.Add(passLifetime))
	require.ErrorContains(t, err, "expired")
	_, err = newPasses().open(pass, now)
	require.ErrorContains(t, err, "restarted")
}

func TestABurstKeepsTheLatestAndCountsTheRest(t *testing.T) {
	var in inbox
	for i := range burstSize + 7 {
		in.add(`{"type":"updated","revision":` + strconv.Itoa(i) + `,"value_base64":"/w=="}`)
	}
	b, err := in.take()
	require.NoError(t, err)
	require.Len(t, b.Events, burstSize)
	assert.Equal(t, 7, b.Skipped)
	assert.Equal(t, event{Type: "updated", Revision: 7, Value: &value{Text: `"\xff"`, Escaped: true, Size: 1}}, b.Events[0])
}

func TestAQuantileCoversOnlyWhatIsNew(t *testing.T) {
	histogram := prometheus.NewHistogram(prometheus.HistogramOpts{Name: "h", Buckets: []float64{1, 2, 4}})
	after := func(observations ...float64) *dto.Histogram {
		for _, o := range observations {
			histogram.Observe(o)
		}
		var metric dto.Metric
		require.NoError(t, histogram.Write(&metric))
		return metric.GetHistogram()
	}
	first := after(0.5, 0.5, 0.5)
	second := after(1.5, 3, 3, 99)
	assert.Zero(t, quantile(0.5, first, first))
	assert.InDelta(t, 3, quantile(0.5, first, second), 1e-9)
	assert.InDelta(t, 4, quantile(0.99, first, second), 1e-9)
}
