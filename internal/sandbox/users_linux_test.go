package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"apnea/internal/proc"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Root and other users get different namespaces and capabilities, so the suite
// runs again as whichever of the two this process is not.
func TestTheSuiteAsTheOtherKindOfUser(t *testing.T) {
	t.Parallel()
	folder, err := os.MkdirTemp("", "apnea")
	require.NoError(t, err)
	defer os.RemoveAll(folder)
	require.NoError(t, os.Chmod(folder, 0o755))
	self, err := os.Executable()
	require.NoError(t, err)
	// The other user may not be able to reach these where they are.
	programs := map[string]string{"suite": self}
	if jj, err := proc.Env(os.Environ()).Find("", "jj"); err == nil {
		programs["jj"] = jj
	}
	for name, path := range programs {
		require.NoError(t, exec.Command("cp", path, filepath.Join(folder, name)).Run())
	}
	suite := exec.Command(filepath.Join(folder, "suite"), "-test.run", "^TestConform", "-test.v")
	suite.Dir = folder
	suite.Env = []string{"PATH=" + folder + ":/usr/local/bin:/usr/bin:/bin", "APNEA_TEST_NO_SKIP=" + os.Getenv("APNEA_TEST_NO_SKIP")}
	const nobody = 65534
	suite.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if os.Geteuid() != 0 {
		suite.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
	}
	output, err := suite.CombinedOutput()
	if suite.ProcessState == nil && os.Getenv("APNEA_TEST_NO_SKIP") == "" {
		t.Skipf("cannot become another user: %v", err)
	}
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "--- PASS: TestConformOnlyTheTreeIsWritable")
}

func TestConformOtherProcessesAreOutOfReach(t *testing.T) {
	eachBackend(t, func(r *rig) {
		bystander, err := proc.Start(proc.Cmd{Argv: []string{"sleep", "600"}, Env: r.Env.With("GITHUB_TOKEN=dummy"), Group: proc.Tethered})
		require.NoError(r, err)
		defer func() { _ = bystander.Wait(r.Context()) }()
		defer bystander.Terminate()
		pid := strconv.Itoa(bystander.Pid())
		r.outside("grep -q dummy /proc/" + pid + "/environ")
		r.fails(r.checks(), "grep dummy /proc/"+pid+"/environ", "readlink /proc/$PPID/fd/3")
		r.needs(r.backend == Namespaces || landlockVersion() >= abiScopes, "block signals")
		r.fails(r.checks(), "kill -0 "+pid)
	})
}
