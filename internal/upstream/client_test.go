package upstream

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAPauseDoesNotStartAWaitAnew(t *testing.T) {
	for timeout, want := range map[string]string{"60": "58.500", "1.5": "0.010", "0": "0"} {
		words := []string{"BLPOP", "queue", timeout}
		shortenWait(words, 1500*time.Millisecond)
		assert.Equal(t, []string{"BLPOP", "queue", want}, words)
	}
}
