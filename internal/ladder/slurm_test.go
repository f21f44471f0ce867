//go:build slurm

package ladder_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/proc"
	"apnea/internal/testenv"
)

const slurmConf = `ClusterName=apnea
SlurmctldHost=HOST(127.0.0.1)
SlurmUser=root
AuthInfo=socket=DIR/munge.socket
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/spool
SlurmctldPidFile=DIR/slurmctld.pid
SlurmdPidFile=DIR/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node NodeHostname=HOST NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=node Default=YES
`

// startSlurm starts one node, and puts its commands on the lab's PATH.
func startSlurm(t *testing.T, l *lab) {
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, i := range interfaces {
		require.True(t, i.Flags&net.FlagLoopback != 0 || i.Flags&net.FlagUp == 0, "%s is up; run this test with scripts/test-slurm", i.Name)
	}
	for _, program := range []string{"munged", "slurmctld", "slurmd", "srun", "sinfo", "scancel"} {
		testenv.Need(t, program)
		path, _ := proc.Env(os.Environ()).Find("", program)
		require.NoError(t, os.Symlink(path, filepath.Join(l.Bin, program)))
	}
	host, err := os.Hostname()
	require.NoError(t, err)
	host, _, _ = strings.Cut(host, ".")
	dir := filepath.Join(l.Root, "slurm")
	l.write(dir, "slurm.conf", strings.NewReplacer("HOST", host, "DIR", dir).Replace(slurmConf))
	l.Env = l.Env.With("SLURM_CONF=" + filepath.Join(dir, "slurm.conf"))
	l.Sh(t, dir, "mkdir state spool; umask 077; head -c 128 /dev/urandom >munge.key")

	daemon := func(line string) {
		log := &proc.Clip{Tail: 4 << 10}
		p, err := proc.Start(proc.Cmd{Argv: strings.Fields(strings.ReplaceAll(line, "DIR", dir)), Env: l.Env, Stdout: log, Stderr: log, Group: proc.Tethered})
		require.NoError(t, err)
		t.Cleanup(func() {
			_ = p.Wait(t.Context())
			if t.Failed() {
				t.Logf("%s:\n%s", line, log)
			}
		})
	}
	daemon("munged --foreground --force --key-file=DIR/munge.key --socket=DIR/munge.socket --pid-file=DIR/munge.pid --seed-file=DIR/munge.seed")
	l.eventually("munged listens", func() bool { _, err := os.Stat(filepath.Join(dir, "munge.socket")); return err == nil })
	daemon("slurmctld -D")
	daemon("slurmd -D -N node")
	l.eventually("the node is idle", func() bool {
		out, _ := proc.Output(context.Background(), proc.Cmd{Argv: []string{"sinfo", "-h", "-o", "%t"}, Env: l.Env})
		return string(out) == "idle\n"
	})
}

func TestSlurm(t *testing.T) {
	local := labIn(t)
	cluster := labIn(t)
	startSlurm(t, cluster)
	cluster.configure(`"executor": ["srun"]`)
	cluster.sh("head -c 3000000 /dev/urandom >" + cluster.caseDir("c1") + "/workspace/large")
	cluster.model("3", `echo "$SLURM_JOB_ID" >>"$HOME/slurm-jobs"; cp large copy; solve`)
	for _, l := range []*lab{local, cluster} {
		l.do(threeClimbers, "run L --enable --jobs 4")
	}
	require.Equal(t, finalStandings, local.standings())
	require.Equal(t, local.standings(), cluster.standings())
	assert.Equal(t, "6", cluster.sh(`sort -u "$HOME/slurm-jobs" | grep -c .`), "each run was a Slurm job of its own")
	assert.NotEmpty(t, cluster.sh("find "+cluster.store+"/runs -name patch.diff -size +3000k"), "megabytes came back")

	cluster.model("lost", `if first_time; then echo "$SLURM_JOB_ID" >"$HOME/job"; sleep 600; fi; solve`)
	cluster.do("edit L --climber bot:lost")
	runner := cluster.start("run L")
	cluster.sh(fmt.Sprint("scancel --signal=KILL ", cluster.awaitPid("job")))
	require.True(t, runner.answer().OK, runner.out.String())
	assert.Equal(t, finalStandings+"; lost toppedOut 2/2 2/2 2/2", cluster.standings())
	assert.Len(t, cluster.calls(), 14+6+1)
}
