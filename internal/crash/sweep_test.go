package crash_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/testenv"
	"apnea/internal/vcs"
)

// full reports whether to strike at every point, and not at a sample.
func full() bool { return os.Getenv("APNEA_CRASH") == "full" }

func TestSweepKills(t *testing.T) { sweep(t, kills()) }

const staysFull = "the disk stays full"

func TestSweepFullDisk(t *testing.T) {
	sweep(t, []strike{fullDisk("one write fails"), fullDisk(staysFull, "-stays")})
}

func sweep(t *testing.T, strikes []strike) {
	t.Parallel()
	for i, name := range scenarios() {
		if name.killsOnly && !strikes[0].kills {
			continue
		}
		for _, flavour := range flavoursFor(name) {
			t.Run(name.name+"/"+string(flavour), func(t *testing.T) {
				t.Parallel()
				// A scenario may keep notes between its steps, so each test has its own.
				s := &sweeper{rig: newRig(t, flavour), scenario: scenarios()[i], dice: rand.New(rand.NewPCG(uint64(i), 0))}
				s.save()
				for k, strike := range strikes {
					if (full() || s.name == "commit" || k == i%len(strikes)) && (!strike.traced || canTrace()) {
						s.sweep(strike)
					}
				}
			})
		}
	}
}

func flavoursFor(s scenario) []testenv.Flavour {
	return slices.DeleteFunc(testenv.Flavours(), func(f testenv.Flavour) bool {
		return !s.runsOn(f) || !full() && f != testenv.Git && (s.name != "commit" || f == testenv.JJ)
	})
}

// sweeper breaks one scenario again and again, from a copy of the same start.
type sweeper struct {
	*rig
	scenario
	dice *rand.Rand
}

func (s *sweeper) saved() string { return filepath.Join(s.world.Root, "saved") }

func (s *sweeper) save() {
	s.prepare(s.rig)
	s.settled()
	s.sh(fmt.Sprintf("mkdir %[1]s; cp -pPR %s %s %[1]s", s.saved(), s.root, s.world.Home))
}

// restore returns a rig for a fresh copy, in the same place.
func (s *sweeper) restore(t *testing.T) *rig {
	r := *s.rig
	r.T = t
	r.settled()
	r.world.Sh(t, r.world.Root, "rm -rf repo* home trace tmp/*; cp -pPR saved/* .")
	return &r
}

// sweep goes on until the command ends before the strike's point.
func (s *sweeper) sweep(strike strike) {
	for n, hit := s.first(strike), true; hit && n > 0; n = s.next(strike, n) {
		hit = false
		s.Run(fmt.Sprintf("%s/%d", strike.name, n), func(t *testing.T) {
			r := s.restore(t)
			var a answer
			if a, hit = strike.at(r, n, s.args...); !hit {
				require.True(r, a.OK, a.raw)
				return
			}
			t.Cleanup(func() { logIfFailed(t, r, a) })
			tally.add(strike, r.flavour)
			// git gives no cause for some failed writes, and after one the disk has room.
			if !strike.kills && !a.OK && (a.Code != vcs.ProgramFailed || strike.name == staysFull) {
				require.Equal(r, fault.DiskFull, a.Code)
			}
			s.mendAndCheck(r, strike.kills)
		})
	}
}

// first is where a sweep begins. The quick one strikes only there, at a point
// that the seed fixes. The two kinds of jj repository start one apart.
func (s *sweeper) first(strike strike) int {
	if !full() {
		return 1 + s.dice.IntN(strike.usual)
	}
	return 1 + slices.Index(testenv.Flavours(), s.flavour)%s.stride(strike)
}

// stride is the distance between points. It is 1 for every kill on git, and for
// `commit` everywhere. jj is several times slower, and a run has 800 writes, so
// the rest is thinned out.
func (s *sweeper) stride(strike strike) int {
	git := s.flavour == testenv.Git
	switch {
	case s.scenario.stride > 0 && strike.kills && git:
		return s.scenario.stride
	case s.scenario.stride > 0 && strike.kills:
		return 4*s.scenario.stride + 1
	case s.scenario.stride > 0:
		return 61
	case strike.kills && git, s.name == "commit" && (strike.kills || strike.name == staysFull):
		return 1
	case strike.kills && s.name == "run":
		return 7
	case strike.kills:
		return 2
	case git && s.everyWrite && strike.name == staysFull:
		return 1
	case s.name == "run":
		return 61
	}
	return 13
}

// next returns 0 after the last point.
func (s *sweeper) next(strike strike, n int) int {
	if full() {
		return n + s.stride(strike)
	}
	return 0
}

func (s *sweeper) mendAndCheck(r *rig, killAgain bool) {
	r.sound()
	if _, events := r.history(); s.event != "" && len(only(events, s.event)) == 0 {
		r.ok(s.args...)
	}
	if s.mend != nil {
		s.mend(r)
	}
	if r.run() != nil {
		if again := kills()[s.dice.IntN(len(kills()))]; killAgain && s.dice.IntN(2) == 0 && (!again.traced || canTrace()) {
			const early = 12
			if _, hit := again.at(r, 1+s.dice.IntN(early), "run"); hit {
				again.name = "again, in the recovery"
				tally.add(again, r.flavour)
				r.sound()
			}
		}
		r.ok("run")
	}
	if _, events := r.history(); s.event != "" {
		require.Len(r, only(events, s.event), 1)
	}
	if s.check != nil {
		s.check(r)
	} else {
		r.finished(cmp.Or(s.scenario.phases, 1))
	}
}

func logIfFailed(t *testing.T, r *rig, a answer) {
	if !t.Failed() {
		return
	}
	t.Logf("the struck command said: %s", a.raw)
	for line := range strings.Lines(r.read(filepath.Join(r.world.Root, "trace"))) {
		if strings.Contains(line, `"struck"`) {
			t.Logf("struck at %s", line)
			return
		}
	}
}

// counts are the sweep's figures.
type counts struct {
	sync.Mutex
	rows  map[string]map[testenv.Flavour]int
	kills int
}

var tally = counts{rows: map[string]map[testenv.Flavour]int{}}

func (c *counts) add(s strike, flavour testenv.Flavour) {
	c.Lock()
	defer c.Unlock()
	if c.rows[s.name] == nil {
		c.rows[s.name] = map[testenv.Flavour]int{}
	}
	c.rows[s.name][flavour]++
	if s.kills {
		c.kills++
	}
}

func (c *counts) report() {
	for _, name := range slices.Sorted(maps.Keys(c.rows)) {
		row := c.rows[name]
		fmt.Printf("%-24s git %4d   jj %4d   colocated %4d\n", name, row[testenv.Git], row[testenv.JJ], row[testenv.Colocated])
	}
	if c.kills > 0 {
		fmt.Println("kills in all:", c.kills)
	}
}
