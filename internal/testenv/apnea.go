package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// binaryVariable names a built apnea, so that test packages can share one.
const binaryVariable = "APNEA_TEST_BINARY"

// Main is the TestMain of a package that runs the real binary. It builds one,
// unless APNEA_TEST_BINARY names it already.
func Main(m *testing.M) int {
	if os.Getenv(binaryVariable) != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "apnea-build")
	if err == nil {
		defer os.RemoveAll(dir)
		var binary string
		if binary, err = Build(dir, "./cmd/apnea"); err == nil {
			err = os.Setenv(binaryVariable, binary)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "build apnea:", err)
		return 1
	}
	return m.Run()
}

// Binary is the apnea that Main provided.
func Binary() string { return os.Getenv(binaryVariable) }

// ConfigFile is the world's global configuration.
func (w *World) ConfigFile() string { return filepath.Join(w.Home, ".config", "apnea", "config.json") }

// Install puts apnea on the world's PATH, and testdata/agent.sh as `agent`,
// which the profile "script" runs in every role. It takes its turns from the
// folder $TURNS, which checks, hooks and presets may also write to.
func (w *World) Install() error {
	turns := filepath.Join(w.Root, "turns")
	for _, dir := range []string{turns, filepath.Dir(w.ConfigFile())} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
	}
	for name, target := range map[string]string{"apnea": Binary(), "agent": Project("testdata", "agent.sh")} {
		if err := os.Symlink(target, filepath.Join(w.Bin, name)); err != nil {
			return err
		}
	}
	w.Env = w.Env.With("TURNS=" + turns)
	config := `{"profiles": {"script": {"cmd_oneshot": ["agent"]}}, "sandbox": {"write": [` + strconv.Quote(turns) + `]},
"roles": {"planner": {"profile": "script"}, "coder": {"profile": "script"}, "reviewer": {"profile": "script"}}}`
	return os.WriteFile(w.ConfigFile(), []byte(config), 0o666)
}
