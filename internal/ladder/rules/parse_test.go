package rules_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"apnea/internal/fault"
	"apnea/internal/ladder/rules"
	"apnea/internal/testenv"
)

const least = `{"id":"i","name":"n","runsPerCell":3,"gate":{"floor":"great","threshold":{"kind":"count","runs":2}},
	"comboGroupIds":[],"combos":[{"harness":"h","model":"m"}],"rungs":[{"id":"r","slug":"s","version":"v","variant":"base"}],"updatedAt":""}`

func TestAbsentKeysTakeTheFormatsDefaults(t *testing.T) {
	t.Parallel()
	l, warnings, err := rules.Parse([]byte(least))
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.Equal(t, rules.Gate{Floor: rules.Great, Threshold: rules.Count(2), UnloadedCountsAsBroken: true}, l.Gate)
	assert.Equal(t, "rung false false <nil>", fmt.Sprint(l.Axis, " ", l.Paused, l.AutoTopUp, l.Buffer))
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	const rung = `{"id":"r","slug":"s","version":"v","variant":"base"}`
	for _, c := range [][3]string{
		{`:3,`, `:0,`, "runsPerCell must be 1 to 100, and was clamped to 1"},
		{`:3,`, `:1e999,`, "runsPerCell must be 1 to 100, and was clamped to 100"},
		{`:3,`, `:1.0,`, "count of 2 is above the target of 1"},
		{`:3,`, `:3,"bufferTarget":4294967296,`, "clamped to 500"},
		{`:3,`, `:3,"Paused":true,"pause":true,`, "left out: pause]"},
		{`"count","runs":2`, `"fraction","fraction":50`, "fraction must be 0 to 1, and was clamped to 1"},
		{`"base"`, `"base","runs":101`, "rungs[0].runs must be 1 to 100"},
		{`:3,`, `:2.5,`, "refused: `runsPerCell` must be a whole number"},
		{`:3,`, `:"3",`, "refused: `runsPerCell` must be a number"},
		{`"great"`, `"good"`, "refused: `gate.floor` is wrong: \"good\" is not a rating"},
		{`"count"`, `"most"`, "refused: `gate.threshold.kind`"},
		{`,"runs":2`, ``, "refused: `gate.threshold.runs` is missing"},
		{`"m"`, `"--yolo"`, "refused: combos[0] has a model or provider that starts with a dash"},
		{`"s"`, `"s\t"`, "refused: rungs[0] has a control character"},
		{rung, ``, "refused: a ladder has 1 to 50 rungs"},
		{rung, strings.Repeat(rung+",", 50) + rung, "refused: a ladder has 1 to 50 rungs"},
		{rung, rung + "," + rung, `refused: two rungs have the id "r"`},
		{least, `[]`, "refused: the top level must be an object"},
	} {
		_, warnings, err := rules.Parse([]byte(strings.Replace(least, c[0], c[1], 1)))
		assert.Contains(t, fmt.Sprint(warnings, " refused: ", err), c[2])
	}
}

// admitted draws the text of a document that the schema admits.
func admitted(t *rapid.T) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }
	word := func() string {
		data, _ := json.Marshal(rapid.OneOf(rapid.StringMatching(`[a-z./ é]{1,9}`), rapid.StringMatching(`[a-z]{3}`), rapid.StringN(0, 2, -1)).Draw(t, ""))
		return string(data)
	}
	whole := func() string { return pick("0", "1", "3", "3.0", "1e2", "101", "501", "4294967295", "1e30") }
	maybe := func(key string, values ...string) string {
		return pick("", fmt.Sprintf(",%q:%s", key, pick(values...)))
	}
	list := func(least int, item func() string) string {
		items := make([]string, rapid.IntRange(least, 2).Draw(t, ""))
		for i := range items {
			items[i] = item()
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	threshold := pick(`"count","runs":`+whole(), `"fraction","fraction":`+pick("0", "0.5", "-1", "2", "1e308")+maybe("runs", "1"))
	return fmt.Sprintf(`{"id":%s,"name":%s,"updatedAt":%s,"runsPerCell":%s,"gate":{"floor":%q,"threshold":{"kind":%s}%s},"comboGroupIds":%s,"combos":%s,"rungs":%s%s}`,
		word(), word(), word(), whole(), rapid.SampledFrom(rules.Ratings()).Draw(t, ""), threshold,
		maybe("earlyStop", "true", "false")+maybe("unloadedCountsAsBroken", "true", "false"),
		list(0, word),
		list(0, func() string {
			return `{"harness":` + word() + `,"model":` + word() + maybe("provider", "null", word()) + "}"
		}),
		list(1, func() string {
			return `{"id":` + word() + `,"slug":` + word() + `,"version":"v","variant":""` + maybe("runs", "null", whole()) + "}"
		}),
		maybe("outerAxis", `"rung"`, `"combination"`)+maybe("paused", "true")+maybe("autoTopUp", "true")+maybe("bufferTarget", "null", whole())+maybe("NAME", "[1]"))
}

func TestWhatTheSchemaAdmitsImportsAndExports(t *testing.T) {
	t.Parallel()
	schema, err := jsonschema.NewCompiler().Compile(testenv.Project("schemas", "ladder.schema.json"))
	require.NoError(t, err)
	validate := func(t *rapid.T, doc string) {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(doc))
		require.NoError(t, err)
		require.NoError(t, schema.Validate(value), doc)
	}
	imported := 0
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			doc := admitted(t)
			validate(t, doc)
			l, _, err := rules.Parse([]byte(doc))
			if err != nil {
				require.True(t, fault.Is(err, rules.BadLadder))
				require.Regexp(t, "control character|id is empty|has no harness|two rungs|starts with a dash", err.Error())
				continue
			}
			imported++
			exported, err := json.Marshal(l)
			require.NoError(t, err)
			validate(t, string(exported))
			again, warnings, err := rules.Parse(exported)
			require.NoError(t, err)
			require.Equal(t, l, again)
			require.NotRegexp(t, "clamped|left out", fmt.Sprint(warnings))
		}
	})
	require.Greater(t, imported, 100)
}
