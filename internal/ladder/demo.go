package ladder

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"

	"apnea/internal/harness"
	"apnea/internal/ladder/demo"
	"apnea/internal/ladder/files"
	"apnea/internal/sandbox"
)

// DemoRequest asks for a race of scripts.
type DemoRequest struct {
	HTML string `json:"html,omitempty" flag:"html" help:"also write the board to this file, as one page with a chart"`
}

// Demoed is the demo's board, and the store that it leaves to look into.
type Demoed struct {
	Shown
	Store    string `json:"store"`
	Scripted bool   `json:"scripted"`
}

const demoNotice = "The climbers are built-in scripts, not models; the cases, the grading and the gate are real."

// Demo runs a ladder in a temporary store, with a configuration of its own.
func (h Host) Demo(ctx context.Context, req DemoRequest) (Demoed, error) {
	dir, err := os.MkdirTemp(h.Env.Get("TMPDIR"), "apnea-ladder-demo-")
	if err != nil {
		return Demoed{}, err
	}
	settings := files.Pretty(struct {
		Profiles map[string]harness.Profile `json:"profiles"`
		Sandbox  sandbox.Settings           `json:"sandbox"`
	}{
		Profiles: map[string]harness.Profile{"script": {OneShot: []string{"sh", filepath.Join(dir, "climber.sh"), "{model}"}}},
		Sandbox:  sandbox.Settings{Read: []string{filepath.Join(dir, "answers")}},
	})
	if err := cmp.Or(os.CopyFS(dir, demo.Files()), files.Of(files.Bytes("config.json", settings)).CopyTo(dir)); err != nil {
		return Demoed{}, err
	}
	if req.HTML != "" {
		req.HTML = h.absolutePath(req.HTML)
	}
	h.Dir = dir
	h.Env = h.Env.With("APNEA_CONFIG=" + filepath.Join(dir, "config.json"))
	ref := Ref{Where{filepath.Join(dir, "store")}, "demo"}
	create := CreateRequest{Where: ref.Where, Name: ref.ID, Rungs: demo.Cases()}
	for _, model := range demo.Climbers() {
		create.Climbers = append(create.Climbers, "script:"+model)
	}
	s, err := h.findStore(ctx, ref.Where)
	if err != nil {
		return Demoed{}, err
	}
	s.reportProgress(demoNotice)
	if _, err := h.Create(ctx, create); err != nil {
		return Demoed{}, err
	}
	ran, err := h.Run(ctx, RunRequest{Ref: ref, Enable: true, Jobs: min(runtime.NumCPU(), 8)})
	if err == nil && req.HTML != "" {
		_, err = h.Board(ctx, BoardRequest{Ref: ref, HTML: req.HTML})
		ran.HTML = req.HTML
	}
	ran.Message = demoNotice
	ran.Guide.Command = s.commandLine("queue", ref.ID, "--all")
	// A script is nothing to adopt.
	ran.Body = ran.Text() + demoNotice + "\nTo see each run's patch: " + ran.Guide.Command + "\n"
	return Demoed{Shown: ran.Shown, Store: ref.Store, Scripted: true}, err
}
