//go:build agents

package clients

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// bytesPerToken turns the size of a request into tokens.
const bytesPerToken = 4

// sensibleModel is the benchmark's mock. It is the same for every version of apnea,
// and knows nothing of which one it serves: it reads, in one batch, whatever it is
// told to read and has not been given, does the task as the task's text asks, and
// takes a fixed time for each request.
type sensibleModel struct {
	root    string
	job     job
	latency time.Duration

	mu sync.Mutex
	// earlier holds the text of every request so far, as a provider's cache would.
	earlier []string
	used    bill
	// asked has the files that each task's turn has asked for, and steps how far its
	// work has got.
	asked map[[2]string]bool
	steps map[string]int
}

func (m *sensibleModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req struct{ Tools, System, Instructions, Messages, Input json.RawMessage }
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil || strings.Contains(r.URL.Path, "count") {
		http.NotFound(w, r)
		return
	}
	time.Sleep(m.latency)
	m.mu.Lock()
	defer m.mu.Unlock()
	conversation := textOf(req.Messages) + textOf(req.Input)
	moves := m.next(hands(strings.Split(r.URL.Path, "/")[1]), conversation)
	used := m.charge(string(req.Tools) + textOf(req.System) + textOf(req.Instructions) + conversation)
	w.Header().Set("Content-Type", "text/event-stream")
	stream := responses
	if req.Messages != nil {
		stream = anthropic
	}
	stream(w, fmt.Sprintf("id_%x", rand.Uint64()), used, moves...)
}

// textOf is what a model would see of a part of a request: its strings, without the
// ids, marks and headers that are for the provider alone.
func textOf(part json.RawMessage) string {
	var words string
	var list []json.RawMessage
	var object map[string]json.RawMessage
	switch {
	case json.Unmarshal(part, &words) == nil:
		if words == "" || strings.HasPrefix(words, "x-anthropic-billing-header") {
			return ""
		}
		if strings.HasPrefix(words, `{"`) && json.Valid([]byte(words)) {
			return textOf(json.RawMessage(words))
		}
		return words + "\n"
	case json.Unmarshal(part, &object) == nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if !slices.Contains([]string{"type", "id", "cache_control"}, key) && !strings.Contains(key, "metadata") {
				list = append(list, object[key])
			}
		}
	default:
		_ = json.Unmarshal(part, &list) // A number has no text.
	}
	var all strings.Builder
	for _, item := range list {
		all.WriteString(textOf(item))
	}
	return all.String()
}

// charge counts as cached the longest beginning that an earlier request shares.
func (m *sensibleModel) charge(input string) bill {
	cached := 0
	for _, earlier := range m.earlier {
		shared := 0
		for shared < min(len(earlier), len(input)) && earlier[shared] == input[shared] {
			shared++
		}
		cached = max(cached, shared)
	}
	m.earlier = append(m.earlier, input)
	used := bill{input: len(input) / bytesPerToken, cached: cached / bytesPerToken, output: tokensOut}
	m.used = bill{m.used.input + used.input, m.used.cached + used.cached, m.used.output + used.output}
	return used
}

var (
	briefPath = regexp.MustCompile(`/\S+/briefs/\w+\.md`)
	citedPath = regexp.MustCompile("(?m)^- `(/[^`]+)`: ")
	turnName  = regexp.MustCompile(`^(\w+)-p(\d)-r(\d)`)
)

func (m *sensibleModel) next(h hands, conversation string) []move {
	tasks := taskPath.FindAllStringSubmatch(conversation, -1)
	if tasks == nil {
		return []move{{words: "A title"}}
	}
	taskFile := tasks[len(tasks)-1][1]
	task, brief := contentOf(taskFile), briefPath.FindString(conversation)
	name := turnName.FindStringSubmatch(filepath.Base(taskFile))
	t := benchTurn{job: m.job, kind: name[1], phase: int(name[2][0] - '0'), round: int(name[3][0] - '0'), task: task}
	wanted := []string{brief, taskFile}
	if m.asked[[2]string{taskFile, taskFile}] || holds(conversation, task) {
		for _, cited := range citedPath.FindAllStringSubmatch(task, -1) {
			wanted = append(wanted, cited[1])
		}
		for _, source := range t.sources() {
			wanted = append(wanted, filepath.Join(m.root, source))
		}
	}
	var reads []move
	for _, file := range wanted {
		if key := [2]string{taskFile, file}; m.steps[taskFile] == 0 && !m.asked[key] && !holds(conversation, contentOf(file)) {
			m.asked[key] = true
			reads = append(reads, h.read(file))
		}
	}
	if reads != nil {
		return reads
	}
	t.brief = contentOf(brief)
	work := append(t.work(h, m.root), h.write(artifactPath.FindStringSubmatch(task)[1], t.artifact()), move{words: "Done."})
	m.steps[taskFile]++
	return []move{work[min(m.steps[taskFile], len(work))-1]}
}

func contentOf(file string) string {
	data, _ := os.ReadFile(file) // There is nothing to read in a file that is not there.
	return string(data)
}

// holds compares line by line, since tools number the lines and diffs mark them.
func holds(conversation, document string) bool {
	for line := range strings.Lines(document) {
		if !strings.Contains(conversation, strings.TrimSpace(line)) {
			return false
		}
	}
	return true
}

// benchTurn is one task in a job.
type benchTurn struct {
	job
	kind         string
	phase, round int
	task, brief  string
}

// sources are the project's files that the turn cannot be done without.
func (t benchTurn) sources() []string {
	switch t.kind {
	case "plan", "plan_review":
		var files []string
		for _, c := range t.changes {
			files = append(files, c.file)
		}
		return files
	case "pr_description":
		return nil
	}
	return []string{t.changes[t.phase-1].file}
}

// work is what comes before the artifact.
func (t benchTurn) work(h hands, root string) []move {
	if t.kind != "code" {
		return nil
	}
	c := t.changes[t.phase-1]
	content := c.after
	if t.round == 1 {
		content = cmp.Or(c.firstTry, content)
	}
	return []move{h.write(filepath.Join(root, c.file), content), h.shell(verifyLine.FindStringSubmatch(t.task)[1])}
}

func (t benchTurn) artifact() string {
	const done = "---\nstatus: done\n"
	c := t.changes[t.phase-1]
	description := t.goal + "\n\nEach change has a check of its own, and `sh test.sh` passes.\n"
	switch {
	case t.kind == "plan":
		return fmt.Sprintf(done+"phases: %d\n---\n%s", len(t.changes), t.plan())
	case t.kind == "phase_package":
		return fmt.Sprintf(done+"title: %s\nlast: %t\n---\n%s", c.title, t.phase == len(t.changes), c.details())
	case t.kind == "code":
		return fmt.Sprintf(done+"---\nRound %d: changed %s as the package says. The checks pass.\n", t.round, c.file)
	case t.kind == "pr_description":
		return done + "---\n# " + description
	case t.kind == "code_review" && t.round == 1 && c.firstTry != "":
		return done + "verdict: CHANGES_REQUIRED\n---\n1. " + c.finding + "\n"
	case strings.Contains(t.task, "## Pull request"):
		return done + "verdict: APPROVED\n---\nNo findings.\n\n## Pull request\n\n" + description
	}
	return fmt.Sprintf(done+"verdict: APPROVED\n---\nNo findings in %s of phase %d.\n", t.kind, t.phase)
}

// plan is as detailed as the task's example is.
func (t benchTurn) plan() string {
	plan := "Each script is changed in place, and keeps its interface.\n"
	if strings.Contains(t.brief, "sh verify-all") {
		plan += "\n```sh verify-all\nsh test.sh\n```\n"
	}
	for i, c := range t.changes {
		section := c.outcome + "\n"
		if strings.Contains(t.task, "```sh verify\n") {
			section = c.details()
		}
		plan += fmt.Sprintf("\n## Phase %d: %s\n\n%s", i+1, c.title, section)
	}
	return plan
}
