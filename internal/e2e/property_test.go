package e2e

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"apnea/internal/fault"
	"apnea/internal/ops"
	"apnea/internal/project"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/testenv"
)

// steered is a real run in real git, whose only source file is work.txt.
type steered struct {
	*rapid.T
	world  *testenv.World
	root   string
	serial int
	// approved holds each content of work.txt that was approved, and written
	// each text that an agent or a person has handed in.
	approved map[string]bool
	written  []string
}

var human = ops.Human{IAmHuman: true}

// do runs an operation, which may be refused but must not fail.
func do[Req any, Res reply.Result](s *steered, op ops.Op[Req, Res], req Req) (Res, bool) {
	e := ops.NewSession(ops.Host{Host: project.Host{Dir: s.root, Env: s.world.Env, Self: testenv.Binary()}})
	defer e.Close()
	result, err := op.Run(e, context.Background(), req)
	s.Logf("%T%+v: %v", req, req, err)
	if err != nil {
		require.NotEqual(s, fault.Failed, fault.From(err).Code, err)
	}
	return result, err == nil
}

func (s *steered) run() *state.Run {
	folder := store.Open(s.root, state.Git)
	defer folder.Close()
	saved, err := folder.Load(store.StateFile)
	require.NoError(s, err)
	return saved.Run
}

func (s *steered) unique() string {
	s.serial++
	return fmt.Sprintf("text-%d.", s.serial)
}

func (s *steered) work() string {
	data, _ := os.ReadFile(filepath.Join(s.root, "work.txt"))
	return string(data)
}

func (s *steered) edit(content string) {
	require.NoError(s, os.WriteFile(filepath.Join(s.root, "work.txt"), []byte(content+" "+s.unique()+"\n"), 0o666))
}

// document fits every kind. Its check notes each content that it passes.
func (s *steered) document(approve, last bool) (text, mark string) {
	verdict := map[bool]string{true: "APPROVED", false: "CHANGES_REQUIRED"}[approve]
	mark = s.unique()
	return fmt.Sprintf("---\nstatus: done\nverdict: %s\nlast: %t\n---\n%s\n```sh verify\ngrep good work.txt >>\"$HOME/verified\"\n```\n", verdict, last, mark), mark
}

func (s *steered) advance(approve, last bool) {
	r := s.run()
	accepted := true
	switch next := r.Next(state.Policy{RoundCap: 5}); next.Verb {
	case state.DoDispatch:
		_, accepted = do(s, ops.Dispatch(), ops.DispatchRequest{Kind: next.Kind, Redeliver: next.Redeliver})
	case state.DoGrant:
		_, accepted = do(s, ops.Grant(), ops.GrantRequest{Gate: next.Gate, Human: human})
	case state.DoCommit:
		do(s, ops.Commit(), ops.CommitRequest{Done: last})
	case state.DoWait:
		if next.Kind == state.KindCode {
			s.edit("good")
		}
		text, mark := s.document(approve, last)
		part := filepath.Join(s.world.Root, "part")
		require.NoError(s, os.WriteFile(part, []byte(text), 0o666))
		require.NoError(s, os.Chtimes(part, longAgo, longAgo))
		require.NoError(s, os.Rename(part, filepath.Join(s.root, r.Turn.Artifact)))
		s.written = append(s.written, mark)
		if result, ok := do(s, ops.Wait(), ops.WaitRequest{}); ok && result.Step == state.Committing {
			s.approved[s.work()] = true
		}
	default:
	}
	require.True(s, accepted, "the run refused its own next command")
}

var longAgo = time.Unix(1, 0)

func (s *steered) disturb() {
	kind := rapid.SampledFrom([]state.Kind{state.KindPackage, state.KindPlan}).Draw(s.T, "document")
	switch rapid.IntRange(0, 8).Draw(s.T, "op") {
	case 0:
		s.edit("good")
	case 1:
		s.edit("bad")
	case 2:
		if result, ok := do(s, ops.Approve(), ops.ApproveRequest{Human: human}); ok && result.Step == state.Committing {
			s.approved[s.work()] = true
		}
	case 3:
		mark := s.unique()
		if _, ok := do(s, ops.Reject(), ops.RejectRequest{Reason: mark, Human: human}); ok {
			s.written = append(s.written, mark)
			clear(s.approved)
		}
	case 4:
		do(s, ops.Amend(kind), ops.AmendRequest{Note: "Change it."})
	case 5:
		text, mark := s.document(true, false)
		file := filepath.Join(s.world.Root, "mine.md")
		require.NoError(s, os.WriteFile(file, []byte(text), 0o666))
		if _, ok := do(s, ops.Amend(kind), ops.AmendRequest{File: file, Human: human}); ok {
			s.written = append(s.written, mark)
		}
	case 6:
		do(s, ops.Verify(), ops.NoArguments{})
	case 7:
		do(s, ops.Commit(), ops.CommitRequest{})
	case 8:
		do(s, ops.Finish(), ops.Human{})
	}
}

func (s *steered) everythingKept() string {
	var all strings.Builder
	require.NoError(s, filepath.WalkDir(filepath.Join(s.root, s.run().Dir(), "artifacts"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(path)
			all.Write(data)
		}
		return err
	}))
	return all.String()
}

// However a run is steered and its tree is edited, it still reaches done, loses
// no artifact, and commits only what was both approved and verified.
func TestSteeringNeverCommitsUnreviewedWork(t *testing.T) {
	t.Parallel()
	require.NoError(t, flag.Set("rapid.seed", "1"))
	require.NoError(t, flag.Set("rapid.checks", "12"))
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	commits := 0
	rapid.Check(t, func(rt *rapid.T) {
		w := testenv.New(t)
		w.Sh(t, w.Home, `mkdir -p .config/apnea; echo '{"sandbox": {"write": ["~"]}}' > .config/apnea/config.json`)
		s := &steered{T: rt, world: w, root: w.Repo(t, testenv.Git), approved: map[string]bool{}}
		do(s, ops.Start(), ops.StartRequest{Goal: "Steer it"})
		known := 0
		step := func(act func()) {
			act()
			for made := s.run().Phases; known < len(made); known++ {
				if id := made[known].ID; id != "" {
					content := w.Sh(t, s.root, "git show "+id+":work.txt") + "\n"
					require.True(rt, s.approved[content], "%q was not approved", content)
					require.Contains(rt, w.Sh(t, w.Home, "cat verified")+"\n", content)
					commits++
				}
			}
		}
		for range 45 {
			if rapid.IntRange(0, 4).Draw(rt, "disturb") == 2 {
				step(s.disturb)
			} else {
				step(func() { s.advance(rapid.IntRange(0, 4).Draw(rt, "reject") != 2, false) })
			}
		}
		for steps := 0; s.run().Step != state.Done; steps++ {
			require.Less(rt, steps, 30)
			step(func() { s.advance(true, true) })
		}
		kept := s.everythingKept()
		for _, mark := range s.written {
			require.Contains(rt, kept, mark)
		}
	})
	require.Greater(t, commits, 12)
}
