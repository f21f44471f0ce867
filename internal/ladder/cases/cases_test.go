package cases

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/ladder/rules"
)

func TestTheCacheMissesNoEdit(t *testing.T) {
	t.Parallel()
	ctx := context.Background()
	shelf := Catalog{Dir: t.TempDir()}
	cache := Cache{}
	c, err := shelf.New(ctx, Recipe{Slug: "a", Prompt: "one"})
	require.NoError(t, err)
	require.Eventually(t, func() bool { _, added, _ := shelf.Digest(ctx, c.Pin, cache); return added }, time.Minute, 100*time.Millisecond)
	before, added, err := shelf.Digest(ctx, c.Pin, cache)
	require.NoError(t, err)
	require.False(t, added)

	prompt := filepath.Join(c.Dir, promptFile)
	info, err := os.Stat(prompt)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(prompt, []byte("two\n"), 0o666))
	require.NoError(t, os.Chtimes(prompt, info.ModTime(), info.ModTime()))
	time.Sleep(Settling)
	after, _, err := shelf.Digest(ctx, c.Pin, cache)
	require.NoError(t, err)
	assert.NotEqual(t, before.Task, after.Task)
	assert.Equal(t, before.Grading, after.Grading)
}

func TestTheLatestVersionIsFoundByNumber(t *testing.T) {
	t.Parallel()
	ctx := context.Background()
	shelf := Catalog{Dir: t.TempDir()}
	for _, version := range []string{"v1.9.0", "v1.10.0", "v1.2.0"} {
		_, err := shelf.New(ctx, Recipe{Slug: "a", Version: version})
		require.NoError(t, err)
	}
	c, err := shelf.Find(ctx, rules.ParsePin("a"))
	require.NoError(t, err)
	assert.Equal(t, "a@v1.10.0", c.String())
}
