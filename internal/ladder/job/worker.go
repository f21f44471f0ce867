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
	"strings"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/state"
)

// BadJob refuses input that is not a job's archive.
const BadJob fault.Code = "bad_job"

// Worker is the machine that does a job, with its own configuration and logins.
type Worker struct {
	Env proc.Env
	// Self is apnea's own executable.
	Self string
}

// Profile is how a configuration starts a climber. It has no fallback or escalate,
// since another model's work would be counted as this one's.
func Profile(cfg *config.Config, c rules.Climber) (harness.Profile, error) {
	p, err := cfg.Profile(c.Harness)
	if err != nil {
		return p, err
	}
	p.Name = c.String()
	p.Model = cmp.Or(c.Model, p.Model)
	p.Provider = cmp.Or(c.Provider, p.Provider)
	p.Fallback = ""
	p.Escalate = ""
	_, err = p.Command(harness.Seat{Role: state.Coder})
	return p, err
}

// Detach takes out of an environment what points at the user's checkout.
func Detach(env proc.Env) proc.Env {
	return env.Without("PWD", "OLDPWD", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "SLURM_SUBMIT_DIR")
}

// Exec reads a job, does it, and writes its result. What goes wrong during
// the job is part of the result. An error means that no result was written.
func (w Worker) Exec(ctx context.Context, in io.Reader, out io.Writer) error {
	w.Env = Detach(w.Env)
	tempDir, err := w.openTempDir()
	if err != nil {
		return err
	}
	defer tempDir.close()
	j := &activeJob{Worker: w, dir: tempDir.dir, env: w.Env}
	if err := j.readOrder(in); err != nil {
		return err
	}
	defer j.spool.Close()
	result, err := j.carryOut(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		result.Setback = err.Error()
	}
	return result.withOutputs(j.pathOf(outputFolder)).Pack(out)
}

// These are the folders in a job's temporary folder.
const (
	outputFolder   = "out"
	workFolder     = "work"
	snapshotFolder = "snapshots"
	reportsFolder  = "reports"
	// toolsFolder is where a setup installs, and runnersFolder has apnea's own programs.
	toolsFolder   = "tools"
	runnersFolder = "runners"
)

// activeJob is one job in progress.
type activeJob struct {
	Worker
	Order
	dir string
	// env is that of the climber and of the case's commands.
	env     proc.Env
	config  *config.Config
	profile harness.Profile
	sandbox *sandbox.Sandbox
	// spool holds the archive in a file that has no name, so that a climber who
	// looks around finds no hidden test, and can alter no starting file.
	spool *os.File
}

func (j *activeJob) pathOf(elem ...string) string {
	return filepath.Join(j.dir, filepath.Join(elem...))
}

// readOrder copies the job's archive into the spool, and decodes its order.
func (j *activeJob) readOrder(in io.Reader) (err error) {
	j.spool, err = os.CreateTemp(j.dir, "")
	if err != nil {
		return err
	}
	if err := cmp.Or(os.Remove(j.spool.Name()), os.Mkdir(j.pathOf(outputFolder), 0o777)); err != nil {
		return err
	}
	err = files.Archive(io.TeeReader(in, j.spool))(func(f files.File) error {
		if f.Name != orderFile {
			return nil
		}
		return json.NewDecoder(f.Body).Decode(&j.Order)
	})
	if _, local := errors.AsType[*fs.PathError](err); local {
		return err
	}
	if err == nil && j.Format != orderFormat {
		err = fmt.Errorf("its format is %d, not %d", j.Format, orderFormat)
	}
	if err != nil {
		return fault.New(BadJob, "standard input is not a job that this apnea can do (%v); jobs come from `apnea ladder run`", err)
	}
	return nil
}

func (j *activeJob) spooledArchive() files.Tree {
	return func(visit func(files.File) error) error {
		return files.Archive(io.NewSectionReader(j.spool, 0, 1<<62))(visit)
	}
}

// archiveFolder returns one folder of the archive.
func (j *activeJob) archiveFolder(folder string) files.Tree {
	return func(visit func(files.File) error) error {
		return j.spooledArchive()(func(f files.File) error {
			name, inside := strings.CutPrefix(f.Name, folder+"/")
			if !inside {
				return nil
			}
			f.Name = name
			return visit(f)
		})
	}
}

func (j *activeJob) carryOut(ctx context.Context) (_ Result, err error) {
	j.config, err = config.Load(j.Env, "", nil)
	if err == nil && j.Kind != Grade {
		j.profile, err = Profile(j.config, j.Climber)
	}
	if err != nil || j.Kind == Probe {
		return Result{}, err
	}
	if err := cmp.Or(j.confine(), j.unpackPatch()); err != nil {
		return Result{}, err
	}
	switch j.Kind {
	case Grade:
		return j.gradePatch(ctx)
	case Ask:
		return j.askAgent(ctx)
	default:
		return j.climbAndGrade(ctx)
	}
}

// unpackPatch puts the order's patch, if it has one, where a climber's would be.
func (j *activeJob) unpackPatch() error {
	if j.Kind == Climb {
		return nil
	}
	return j.spooledArchive()(func(f files.File) error {
		if f.Name != PatchFile {
			return nil
		}
		return files.Of(f).CopyTo(j.pathOf(outputFolder))
	})
}
