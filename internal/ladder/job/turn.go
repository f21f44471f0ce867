package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"apnea/internal/driver"
	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/files"
	"apnea/internal/panes"
	"apnea/internal/proc"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/store"
)

// runClimber has the engine put the climber to work, as `apnea run` would.
func (j *activeJob) runClimber(ctx context.Context) (a attempt, err error) {
	profile := j.confinedProfile()
	p, err := project.Open(project.Host{Dir: j.pathOf(workFolder), Env: j.env, Self: j.Self, Profiles: map[string]harness.Profile{profile.Name: profile}})
	if err != nil {
		return a, err
	}
	defer p.Close()
	p.UseSandbox(j.sandbox)
	if j.Task.Workflow == cases.Full {
		a, err = j.runFullWorkflow(ctx, p, profile.Name)
	} else {
		a, err = j.runOneTurn(ctx, p, profile.Name)
	}
	return a, errors.Join(err, j.writeOutput(AgentLog, func(w io.Writer) error { return writeTranscript(w, p.Store.Home()) }))
}

// mutedEngine keeps the user's hooks from hearing of a climber's run.
func mutedEngine(p *project.Project, policy state.Policy, observer engine.Observer) *engine.Engine {
	e := engine.New(p, policy, observer)
	e.Muted = true
	return e
}

func (j *activeJob) runOneTurn(ctx context.Context, p *project.Project, agent string) (attempt, error) {
	e := mutedEngine(p, state.StepByStep(state.Headless), engine.Observer{})
	defer e.Close()
	began := time.Now()
	turn, err := e.Solo(ctx, engine.SoloRequest{Goal: j.Task.Prompt, Agent: agent, Timeout: j.Task.Timeout})
	a := attempt{Report: turn.Report, finished: turn.Finished, timedOut: turn.TimedOut, code: turn.Code, answer: turn.Answer}
	if !p.Store.Exists(store.StateFile) && turn.Activity != "" {
		// Deleting .git takes the record of how the agent ended; its work still counts.
		a.Usage.Millis = time.Since(began).Milliseconds()
		return a, nil
	}
	if err == nil && !a.finished && !a.timedOut && (turn.Activity != panes.Exited || turn.Stopped) {
		err = errors.New("the agent was ended from outside")
	}
	return a, err
}

// runFullWorkflow runs the whole workflow. Waiting out a rate limit uses none of its time.
func (j *activeJob) runFullWorkflow(ctx context.Context, p *project.Project, agent string) (a attempt, err error) {
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.Now().Add(j.Task.Timeout)
	timer := time.AfterFunc(j.Task.Timeout, cancel)
	defer timer.Stop()
	var last state.Ending
	onEvent := func(r *state.Run, event state.Event) {
		a.Usage = r.Spent
		if event.Type != state.EventEnded || r.Attempt().Ended == nil {
			return
		}
		last = *r.Attempt().Ended
		if last.Why.Passes() {
			deadline = deadline.Add(max(0, time.Until(time.UnixMilli(last.RetryAt))))
			timer.Reset(time.Until(deadline))
		}
	}
	e := mutedEngine(p, state.Unattended(), engine.Observer{OnEvent: onEvent})
	defer e.Close()
	_, err = driver.Drive(limited, e, driver.Request{
		Start: &engine.StartRequest{Goal: j.Task.Prompt, Slug: "work", AllowDirty: true}, Options: state.HeadlessWith(agent),
	})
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
	p, err := project.Open(project.Host{Dir: dir, Env: w.Env, Self: w.Self})
	if err != nil {
		return
	}
	defer p.Close()
	// A workspace that is not a repository yet may lie inside one of the user's.
	if p.Root == dir {
		e := mutedEngine(p, state.StepByStep(state.Headless), engine.Observer{})
		defer e.Close()
		_ = e.EndAgent(ctx) // Nobody is left to tell of a failure.
	}
}
