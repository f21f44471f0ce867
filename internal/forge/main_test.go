package forge

import (
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/testenv"
	"apnea/internal/testenv/fakeforge"
)

// mockProgram is the mock's executable.
var mockProgram string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "apnea-forge")
	if err == nil {
		mockProgram, err = fakeforge.Program(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

// rig is a client, and a mock whose first ticket is a pull request.
type rig struct {
	*testing.T
	mock    fakeforge.Forge
	world   *testenv.World
	api     api
	service service
}

func onEach(t *testing.T, test func(r *rig), clients ...string) {
	t.Parallel()
	if len(clients) == 0 {
		clients = []string{gh, glab}
	}
	for _, client := range clients {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			r := &rig{T: t, world: testenv.New(t)}
			mock, stop, err := fakeforge.Install(filepath.Join(r.world.Root, "forge"), r.world.Bin, client, mockProgram, r.world.Env)
			require.NoError(t, err)
			t.Cleanup(stop)
			r.mock = mock
			r.update(func(s *fakeforge.State) {
				r.api = machine{dir: r.world.Root, env: mock.Env}.api(client, s.Host)
				s.Tickets = []*fakeforge.Ticket{{State: "open", Source: fakeforge.Upstream, Branch: "work", Base: "main"}}
			})
			r.service = r.api.service(fakeforge.Upstream)
			test(r)
		})
	}
}

func (r *rig) update(change func(s *fakeforge.State)) {
	r.Helper()
	require.NoError(r, r.mock.Update(change))
}

// can replaces the reply to requests that contain the key.
func (r *rig) can(key string, status int, body string) {
	r.update(func(s *fakeforge.State) { s.Canned[key] = fakeforge.Reply{Status: status, Body: body} })
}

func (r *rig) comment(comments ...fakeforge.Comment) {
	r.update(func(s *fakeforge.State) {
		for _, c := range comments {
			c.Ticket = 1
			s.AddComment(c)
		}
	})
}

// unanswered also returns the report on whom it ignored.
func (r *rig) unanswered(named ...string) ([]openThread, string) {
	r.Helper()
	t := newTrust(r.service, r.api.host, named)
	talk, err := readConversation(r.Context(), t, 1)
	require.NoError(r, err)
	open, err := talk.unanswered(r.Context(), t)
	require.NoError(r, err)
	return open, t.report()
}

func (r *rig) checks(p pull) []check {
	r.Helper()
	checks, err := r.service.checks(r.Context(), p)
	require.NoError(r, err)
	return checks
}
