package cluster

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/park/park/fsm"
)

func TestUnhurriedBatchesWaitBrieflyForCompany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var in inbox
		in.add(1, fsm.Batch{Unhurried: true})
		require.Equal(t, companyTime, in.patience())
		time.Sleep(companyTime / 2)
		in.add(1, fsm.Batch{Unhurried: true})
		require.Equal(t, companyTime/2, in.patience(), "more of them do not put the entry off")
		in.add(1, fsm.Batch{})
		require.Zero(t, in.patience())
		require.Len(t, in.take(1), 3)
	})
}
