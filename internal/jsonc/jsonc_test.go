package jsonc_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/jsonc"
)

func TestOnlyHandWrittenFilesMayDepartFromTheStandard(t *testing.T) {
	t.Parallel()
	for _, doc := range []string{`{"a": 1,}`, `{"a": 1} // why`, "\uFEFF{\r\n\"a\": 1}"} {
		_, err := jsonc.Dialect{}.Read([]byte(doc))
		require.ErrorContains(t, err, "is not valid JSON", doc)

		root, err := jsonc.Dialect{HandWritten: true}.Read([]byte(doc))
		require.NoError(t, err, doc)
		assert.EqualValues(t, 1, root.Object().Take("a").Whole(0, 1))
	}
}

func TestDepthIsBoundedAndBracketsInTextAreNot(t *testing.T) {
	t.Parallel()
	brackets := strings.Repeat("[", 200_000)
	for _, dialect := range []jsonc.Dialect{{}, {HandWritten: true}} {
		_, err := dialect.Read([]byte(brackets + strings.Repeat("]", len(brackets))))
		require.Error(t, err)

		root, err := dialect.Read([]byte(`"` + brackets + `"`))
		require.NoError(t, err)
		assert.Equal(t, brackets, root.Text())
	}
}

func TestTheFirstMistakeNamesItsKey(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		dialect   jsonc.Dialect
		doc, want string
	}{
		{jsonc.Dialect{}, `{"name": "\u00e9", "rows": [{"n": 1e0}]}`, "é"},
		{jsonc.Dialect{}, `{"name": 1, "name": "last"}`, "last"},
		{jsonc.Dialect{UniqueKeys: true}, `{"name": "a", "name": "b"}`, "`name` is given twice; keep one"},
		{jsonc.Dialect{}, `{"Name": "a"}`, "`name` is missing"},
		{jsonc.Dialect{AnyCase: true}, `{"Name": "a", "rows": [{"N": 1}]}`, "a"},
		{jsonc.Dialect{AnyCase: true}, `{"Name": "a", "name": "b"}`, "`Name` is not a known key"},
		{jsonc.Dialect{}, `{"name": "a", "rows": null}`, "`rows` must be a list, in square brackets"},
		{jsonc.Dialect{NullIsAbsent: true}, `{"name": "a", "rows": null}`, "a"},
		{jsonc.Dialect{}, `{"name": "a", "rows": [{}, {"n": 1.5}], "x": 1}`, "`rows[1].n` must be a whole number from 0 to 9, without quotes"},
		{jsonc.Dialect{}, `{"name": "a", "rows": [{"n": 1e999}]}`, "`rows[0].n` must be a whole number from 0 to 9, without quotes"},
		{jsonc.Dialect{}, `{"name": "a", "rows": [{"_N": 1}]}`, "`rows[0]._N` is not a known key; write `n`"},
		{jsonc.Dialect{}, `{"name": "a", "\u001b[2Jx": 1}`, "`x` is not a known key"},
		{jsonc.Dialect{}, `[]`, "the top level must be an object, in braces"},
	} {
		root, err := c.dialect.Read([]byte(c.doc))
		require.NoError(t, err, c.doc)
		object := root.Object()
		object.Require("name")
		got := object.Take("name").Text()
		for _, row := range object.Take("rows").List() {
			for _, member := range row.Members("n") {
				member.Whole(0, 9)
			}
		}
		object.RefuseUnread()
		if mistake := root.Mistake(); mistake != nil {
			got = mistake.Error()
		}
		assert.Equal(t, c.want, got, c.doc)
	}
}
