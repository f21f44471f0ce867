package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/files"
	"apnea/internal/panes"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/store"
)

// runClimber has the engine put the climber to work in dir, as `apnea run` would.
func (j *activeJob) runClimber(ctx context.Context, profile harness.Profile, dir string) (a attempt, err error) {
	host := engine.Host{Dir: dir, Env: j.Env, Self: j.Self, Profiles: map[string]harness.Profile{profile.Name: profile}}
	if j.Task.Workflow == cases.Full {
		a, err = j.runFullWorkflow(ctx, host, profile.Name)
	} else {
		a, err = j.runOneTurn(ctx, host, profile.Name)
	}
	return a, errors.Join(err, j.writeOutput(AgentLog, func(w io.Writer) error { return writeTranscript(w, filepath.Join(dir, state.Folder)) }))
}

func (j *activeJob) runOneTurn(ctx context.Context, host engine.Host, agent string) (attempt, error) {
	e := engine.New(host)
	defer e.Close()
	if err := e.Mute(); err != nil {
		return attempt{}, err
	}
	began := time.Now()
	turn, err := e.Solo(ctx, engine.SoloRequest{Goal: j.Task.Prompt, Agent: agent, Timeout: j.Task.Timeout})
	a := attempt{Report: turn.Report, finished: turn.Finished, timedOut: turn.TimedOut, code: turn.Code}
	if _, lost := os.Stat(filepath.Join(host.Dir, store.StateFile)); lost != nil && turn.Activity != "" {
		// `git clean -x` takes the record of how the agent ended; its work still counts.
		a.Usage.Millis = time.Since(began).Milliseconds()
		return a, nil
	}
	if err == nil && !a.finished && !a.timedOut && (turn.Activity != panes.Exited || turn.Stopped) {
		err = errors.New("the agent was ended from outside")
	}
	return a, err
}

// runFullWorkflow runs the whole workflow. Waiting out a rate limit uses none of its time.
func (j *activeJob) runFullWorkflow(ctx context.Context, host engine.Host, agent string) (a attempt, err error) {
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.Now().Add(j.Task.Timeout)
	timer := time.AfterFunc(j.Task.Timeout, cancel)
	defer timer.Stop()
	var last state.Ending
	host.OnEvent = func(r *state.Run, event state.Event) {
		a.Usage = r.Facts.Spent
		if event.Type != state.EventEnded || r.Facts.Attempt.Ended == nil {
			return
		}
		last = *r.Facts.Attempt.Ended
		if last.Why == state.RateLimited {
			deadline = deadline.Add(max(0, time.Until(time.UnixMilli(last.RetryAt))))
			timer.Reset(time.Until(deadline))
		}
	}
	e := engine.New(host)
	defer e.Close()
	if err := e.Mute(); err != nil {
		return a, err
	}
	_, err = e.Run(limited, engine.RunRequest{StartRequest: engine.StartRequest{
		Goal: j.Task.Prompt, Slug: "work", AllowDirty: true, Choices: engine.Choices{Agent: agent, Mode: state.Headless},
	}})
	switch stop, _ := errors.AsType[*fault.Error](err); {
	case err == nil:
		a.finished = true
	case limited.Err() != nil:
		a.timedOut = true
	case stop == nil || !stop.NeedsPerson, stop.Code == state.AgentAuth:
		return a, err
	case stop.Code == state.AgentFailed && (last.Why == state.Gone || last.Why == state.Missing || last.Why == ""):
		a.code = 1
		a.LastWords = stop.Message + " " + stop.Evidence
	}
	// Any other stop, such as the round cap, is as far as this climber gets alone.
	return a, nil
}

// writeTranscript writes the agents' output and artifacts, within a bounded size.
func writeTranscript(w io.Writer, folder string) error {
	clip := &proc.Clip{Head: 1 << 20, Tail: 3 << 20}
	_ = files.Walk(folder, func(name string, entry fs.DirEntry) error { // What cannot be read is only missing from the log.
		if ext := path.Ext(name); !entry.Type().IsRegular() || ext != ".log" && ext != ".md" {
			return nil
		}
		return files.Visit(folder, name, func(f files.File) error {
			fmt.Fprintf(clip, "\n##### %s\n", name)
			_, err := io.Copy(clip, f.Body)
			return err
		})
	})
	_, err := io.WriteString(w, clip.String())
	return err
}

// stopAgents ends the agent of a workspace whose worker has died.
func (w Worker) stopAgents(ctx context.Context, dir string) {
	if _, err := os.Stat(filepath.Join(dir, store.StateFile)); err == nil {
		e := engine.New(engine.Host{Dir: dir, Env: w.Env, Self: w.Self})
		defer e.Close()
		// Nobody is left to tell of a failure.
		_ = e.Mute()
		_, _ = e.Stop(ctx, engine.StopRequest{Now: true})
	}
}
