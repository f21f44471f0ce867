package state

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOurTrailerJoinsTheMessagesOwn(t *testing.T) {
	for message, between := range map[string]string{
		"fix: it":            "\n\n",
		"fix: it\n\nA body.": "\n\n",
		"fix: it\n\nA body.\nNote: not a trailer":   "\n\n",
		"fix: it\n\nChange-Id: I1":                  "\n",
		"fix: it\n\nBody.\n\nRefs: one,\n  and two": "\n",
		"fix: it\n\n[reworded]\nSigned-off-by: A":   "\n",
	} {
		require.Equal(t, message+between+"Ours: 1", withTrailer(message+"\n", "Ours: 1"))
	}
}
