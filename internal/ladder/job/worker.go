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

// Profile is how a configuration starts a climber. It has no fallback, since
// another model's work would be counted as this one's.
func Profile(cfg *config.Config, c rules.Climber) (harness.Profile, error) {
	p, err := cfg.Profile(c.Harness)
	if err != nil {
		return p, err
	}
	p.Name, p.Model, p.Provider, p.Fallback = c.String(), cmp.Or(c.Model, p.Model), cmp.Or(c.Provider, p.Provider), ""
	_, err = p.Command(harness.Seat{Role: state.Coder})
	return p, err
}

// Detach takes out of an environment what points at the user's checkout.
func Detach(env proc.Env) proc.Env {
	return env.Without("PWD", "OLDPWD", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "SLURM_SUBMIT_DIR")
}

// Exec reads a job, does it, and writes its result. Whatever goes wrong in the
// doing is part of the result; an error means that there is none.
func (w Worker) Exec(ctx context.Context, in io.Reader, out io.Writer) error {
	w.Env = Detach(w.Env)
	y, err := w.openYard()
	if err != nil {
		return err
	}
	defer y.close()
	b := &bench{Worker: w, dir: y.dir}
	if err := b.take(in); err != nil {
		return err
	}
	defer b.spool.Close()
	result, err := b.do(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		result.Setback = err.Error()
	}
	return result.with(b.path(outputs)).Pack(out)
}

// The folders of a bench.
const (
	outputs   = "out"
	workspace = "work"
	snapshots = "snapshots"
	graded    = "graded"
)

// bench is one job in progress.
type bench struct {
	Worker
	Order
	dir string
	// spool holds the archive in a file that has no name, so that a climber who
	// looks around finds no hidden test, and can alter no starting file.
	spool *os.File
}

func (b *bench) path(elem ...string) string { return filepath.Join(b.dir, filepath.Join(elem...)) }

func (b *bench) take(in io.Reader) (err error) {
	if b.spool, err = os.CreateTemp(b.dir, ""); err != nil {
		return err
	}
	if err := cmp.Or(os.Remove(b.spool.Name()), os.Mkdir(b.path(outputs), 0o777)); err != nil {
		return err
	}
	err = files.Archive(io.TeeReader(in, b.spool))(func(f files.File) error {
		if f.Name != orderFile {
			return nil
		}
		return json.NewDecoder(f.Body).Decode(&b.Order)
	})
	if _, local := errors.AsType[*fs.PathError](err); local {
		return err
	}
	if err == nil && b.Format != format {
		err = fmt.Errorf("its format is %d, not %d", b.Format, format)
	}
	if err != nil {
		return fault.New(BadJob, "standard input is not a job that this apnea can do (%v); jobs come from `apnea ladder run`", err)
	}
	return nil
}

func (b *bench) archive() files.Tree {
	return func(visit func(files.File) error) error {
		return files.Archive(io.NewSectionReader(b.spool, 0, 1<<62))(visit)
	}
}

// part is one folder of the archive.
func (b *bench) part(folder string) files.Tree {
	return func(visit func(files.File) error) error {
		return b.archive()(func(f files.File) error {
			var inside bool
			if f.Name, inside = strings.CutPrefix(f.Name, folder+"/"); !inside {
				return nil
			}
			return visit(f)
		})
	}
}

func (b *bench) do(ctx context.Context) (Result, error) {
	if b.Kind == Grade {
		patch := files.Tree(func(visit func(files.File) error) error {
			return b.archive()(func(f files.File) error {
				if f.Name != PatchFile {
					return nil
				}
				return visit(f)
			})
		})
		if err := patch.CopyTo(b.path(outputs)); err != nil {
			return Result{}, err
		}
		return b.grade(ctx)
	}
	cfg, err := config.Load(b.Env, "", nil)
	if err != nil {
		return Result{}, err
	}
	profile, err := Profile(cfg, b.Climber)
	if err != nil || b.Kind == Probe {
		return Result{}, err
	}
	return b.climb(ctx, profile)
}
