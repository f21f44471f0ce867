// Package job does one piece of a ladder's work, on any machine. An order
// arrives as one archive, and its result leaves as another.
package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"apnea/internal/disk"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
	"apnea/internal/state"
)

// The versions of an order and of a result.
const (
	orderFormat  = 2
	resultFormat = 1
)

// The files of an order and of a result.
const (
	orderFile    = "order.json"
	startFolder  = "start"
	hiddenFolder = "hidden"
	resultFile   = "result.json"

	PatchFile = "patch.diff"
	AgentLog  = "agent.log"
	GradeLog  = "grade.log"
)

// Kind is what an order asks for.
type Kind string

// The kinds.
const (
	// Climb has the climber work on the case, and grades the result.
	Climb Kind = "climb"
	// Grade grades the patch that comes with the order.
	Grade Kind = "grade"
	// Ask shows an agent the order's patch and the hidden files, and returns its answer.
	Ask Kind = "ask"
	// Probe asks only whether the worker knows the climber's harness.
	Probe Kind = "probe"
)

// Order is the first file of a job's archive.
type Order struct {
	Format  int           `json:"format"`
	Kind    Kind          `json:"kind"`
	Climber rules.Climber `json:"climber,omitzero"`
	Task    cases.Task    `json:"task,omitzero"`
	Grading cases.Grading `json:"grading,omitzero"`
	// Private lists the folders with hidden tests or solutions, which no job may see.
	Private []string `json:"private,omitempty"`
	// ListsTests asks for the name of every test that passed.
	ListsTests bool `json:"lists_tests,omitempty"`
}

// Alone is the archive of an order that needs no case.
func (o Order) Alone() files.Tree {
	o.Format = orderFormat
	return files.Of(files.Bytes(orderFile, files.Pretty(o)))
}

// WithCase is the archive of an order with a case, and with a patch file unless
// that is "". It holds the case's solution only if that is the patch.
func (o Order) WithCase(ctx context.Context, c *cases.Case, patch string) files.Tree {
	o.Task = c.Task
	o.Grading = c.Grading
	return files.Join(o.Alone(), c.Hidden().Under(hiddenFolder), c.Start(ctx).Under(startFolder), func(visit func(files.File) error) error {
		if patch == "" {
			return nil
		}
		return files.Visit("", patch, func(f files.File) error {
			f.Name = PatchFile
			return visit(f)
		})
	})
}

// Result is how a job ended. Unless it has a Setback, it is a run.
type Result struct {
	Format int `json:"format"`
	// Setback is a failure that says nothing about the model.
	Setback string `json:"setback,omitempty"`
	// Limited marks a setback that waiting mends, at RetryAt if that is known.
	Limited bool         `json:"rate_limited,omitempty"`
	RetryAt time.Time    `json:"retry_at,omitzero"`
	Loaded  bool         `json:"loaded"`
	Rating  rules.Rating `json:"rating,omitempty"`
	rules.Findings
	// Denied describes each permission that the climber was refused.
	Denied []string    `json:"denied,omitempty"`
	Usage  state.Usage `json:"usage,omitzero"`
	Host   string      `json:"host,omitempty"`
	// Passed has each check's tests that passed, if the order asked for them.
	Passed map[string][]string `json:"passed,omitempty"`
	// Answer is what the agent of an Ask wrote.
	Answer string `json:"answer,omitempty"`
}

// Receive unpacks a result into a folder. An error means that the worker did
// not send a whole one.
func Receive(archive io.Reader, dir string) (Result, error) {
	var result Result
	to, err := disk.Create(dir)
	if err != nil {
		return result, err
	}
	defer to.Close()
	err = files.Archive(archive)(func(f files.File) error {
		if f.Name == resultFile {
			return json.NewDecoder(io.LimitReader(f.Body, disk.MaxFile)).Decode(&result)
		}
		if f.Mode != files.Plain || !slices.Contains([]string{PatchFile, AgentLog, GradeLog}, f.Name) {
			return nil
		}
		return files.Place(to, f)
	})
	if err == nil && result.Format != resultFormat {
		err = fmt.Errorf("the result has format %d, not %d; put the same apnea on both machines", result.Format, resultFormat)
	}
	if err == nil && result.Rating != "" {
		result.Rating, err = rules.ParseRating(string(result.Rating))
	}
	return result, err
}

// ReceiveFile is Receive for an archive on disk.
func ReceiveFile(archive, dir string) (Result, error) {
	f, err := os.Open(archive)
	if err != nil {
		return Result{}, err
	}
	defer f.Close()
	return Receive(f, dir)
}

// Save writes an archive to disk.
func Save(tree files.Tree, archive string) error {
	f, err := os.Create(archive)
	if err != nil {
		return err
	}
	return cmp.Or(tree.Pack(f), f.Close())
}

func (r Result) withOutputs(outputs string) files.Tree {
	r.Format = resultFormat
	r.Host, _ = os.Hostname()
	return files.Join(files.Of(files.Bytes(resultFile, files.Pretty(r))), files.Folder(outputs))
}

// Log returns the text of a log that came with a result, or "".
func Log(dir, name string) string {
	data, err := disk.ReadFile(filepath.Join(dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err.Error()
	}
	return string(data)
}
