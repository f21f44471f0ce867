package artifact_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"apnea/internal/state"
)

func TestNitsInAReviewsBodyAreKept(t *testing.T) {
	t.Parallel()
	review := done("verdict: APPROVED\nnits: a", "Fine.\n## Nits (optional)\n- b\n## Non-blocking\nNone.")
	assert.Equal(t, "a\n- b", parse(t, state.KindCodeReview, review).Nits)
}
