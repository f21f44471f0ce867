package sandbox

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// reach connects to an address, or with "proxy" fetches it through the proxy.
func reach(how, address string) int {
	var err error
	if how == "proxy" {
		err = fetchThrough(os.Getenv("HTTPS_PROXY"), address, os.Stdout)
	} else {
		_, err = net.Dial(how, address)
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

func fetchThrough(proxy, address string, body io.Writer) error {
	client := http.Client{Transport: &http.Transport{
		Proxy:           func(*http.Request) (*url.URL, error) { return url.Parse(proxy) },
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}}
	answer, err := client.Get(address)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d", answer.StatusCode)
	}
	_, err = io.Copy(body, answer.Body)
	return err
}

func serveHello(t *testing.T, start func(http.Handler) *httptest.Server) (address, host string) {
	server := start(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	t.Cleanup(server.Close)
	return server.URL, server.Listener.Addr().String()
}

func TestConformOnlyListedHostsAreReached(t *testing.T) {
	eachBackend(t, func(r *rig) {
		plain, plainHost := serveHello(r.T, httptest.NewServer)
		secure, secureHost := serveHello(r.T, httptest.NewTLSServer)
		other, otherHost := serveHello(r.T, httptest.NewTLSServer)
		r.passes(r.checks(), "reach tcp "+otherHost)

		r.settings.Hosts = Hosts{plainHost, secureHost}
		assert.Equal(r, "hellohello", r.passes(r.checks(), "reach proxy "+plain+"; reach proxy "+secure+"; reach tcp "+plainHost))
		denial, _ := r.checks().Explain(r.fails(r.checks(), "reach proxy "+other), r.Env)
		assert.Equal(r, `"sandbox": {"hosts": ["`+otherHost+`"]}`, denial.Setting())
		r.needs(r.backend != Seatbelt && !strings.Contains(r.sandbox().Describe(), "ignores the proxy"), "refuse a port of this machine")
		r.fails(r.checks(), "reach tcp "+otherHost)
	})
}

func TestConformSocketsAreOutOfReachUntilAllowed(t *testing.T) {
	eachBackend(t, func(r *rig) {
		r.needs(!strings.Contains(r.sandbox().Describe(), "block the sockets"), "block a socket")
		docker := filepath.Join(r.Root, "docker.sock")
		agent := filepath.Join(r.Home, "agent.sock")
		inTemp := filepath.Join(r.Env.Get("TMPDIR"), "any.sock")
		r.Env = r.Env.With("DOCKER_HOST=unix://"+docker, "SSH_AUTH_SOCK="+agent)
		for _, socket := range []string{docker, agent, inTemp} {
			listener, err := net.Listen("unix", socket)
			require.NoError(r, err)
			defer listener.Close()
			r.settings = Settings{}
			denial, found := r.checks().Explain(r.fails(r.checks(), "reach unix "+socket), r.Env)
			require.True(r, found, socket)
			r.settings.Write = []string{denial.Value}
			r.passes(r.checks(), "reach unix "+socket)
		}
	})
}

func TestTheProxyGoesThroughTheUsersOwn(t *testing.T) {
	t.Parallel()
	secure, host := serveHello(t, httptest.NewTLSServer)
	start := func(hosts Hosts, through string) (*proxy, string) {
		p := newProxy(hosts)
		t.Cleanup(p.close)
		p.upstream = func(*http.Request) (*url.URL, error) {
			if through == "" {
				return nil, nil
			}
			return url.Parse(through)
		}
		port, err := p.listenOnLoopback()
		require.NoError(t, err)
		return p, fmt.Sprintf("http://127.0.0.1:%d", port)
	}
	_, open := start(Hosts{host}, "")
	_, chained := start(Hosts{host}, open)
	var body strings.Builder
	require.NoError(t, fetchThrough(chained, secure, &body))
	assert.Equal(t, "hello", body.String())

	strict, closed := start(Hosts{}, "")
	_, chained = start(Hosts{host}, closed)
	require.Error(t, fetchThrough(chained, secure, &body))
	strict.reportRefusals(&body)
	assert.Contains(t, body.String(), hostRefusal+host)
}

func TestHostsMatchByNameAndPort(t *testing.T) {
	t.Parallel()
	hosts := Hosts{"Example.test", "*.cdn.test", "git.test:22", "localhost:8080"}
	for address, allowed := range map[string]bool{
		"example.test:443": true, "EXAMPLE.test.:80": true, "a.b.cdn.test:443": true, "git.test:22": true, "[::1]:8080": true, "*.a.cdn.test": true,
		"www.example.test:443": false, "evilcdn.test:443": false, "cdn.test:443": false, "git.test:443": false, "git.test": false, "*.test": false,
	} {
		assert.Equal(t, allowed, hosts.Allows(address), address)
	}
	for entry, valid := range map[string]bool{"a.test:1": true, "::1": true, "https://a.test": false, "a.test/x": false, "*": false, "": false, "a.test:x": false} {
		assert.Equal(t, valid, ValidHost(entry), entry)
	}
}
