package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/testenv"
)

func captures(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestTheErrorsPageListsExactlyTheCodes(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	require.NoError(t, filepath.WalkDir(testenv.Project("internal"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			source.WriteString(readFile(t, path))
		}
		return err
	}))
	firstColumns := captures(`(?m)^\| (`+"`"+`[^|]+)\|`, readFile(t, testenv.Project("docs", "errors.md")))
	assert.Equal(t, captures(`[ .]Code += "(\w+)"`, source.String()), captures("`(\\w+)`", strings.Join(firstColumns, " ")))
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(testenv.Project("docs", "*.md"))
	require.NoError(t, err)
	for _, page := range append(pages, testenv.Project("README.md"), testenv.Project("CHANGELOG.md")) {
		for _, link := range captures(`\]\(([^):$]+)\)`, readFile(t, page)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if assert.FileExists(t, target, page) && anchor != "" {
				headings := strings.NewReplacer(" ", "-", ":", "", "'", "", ",", "", "`", "").Replace(strings.ToLower(readFile(t, target)))
				assert.Contains(t, headings, "#-"+anchor+"\n", "%s links to %s", page, link)
			}
		}
	}
}
