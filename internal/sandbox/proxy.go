package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// proxyPortInside is the proxy's port in a network namespace, where every port
// is free. It lies below those that the kernel hands out.
const proxyPortInside = 31281

// hostRefusal begins the line that names a host which is not listed.
const hostRefusal = "apnea's sandbox refused the host "

// proxy is the only way out of a sandbox that has a list of hosts.
type proxy struct {
	hosts Hosts
	// upstream finds the proxy that the user's own environment names for an address.
	upstream func(*http.Request) (*url.URL, error)
	ctx      context.Context
	close    context.CancelFunc

	mu      sync.Mutex
	refused []string
}

func newProxy(hosts Hosts) *proxy {
	ctx, cancel := context.WithCancel(context.Background())
	return &proxy{hosts: hosts, upstream: http.ProxyFromEnvironment, ctx: ctx, close: cancel}
}

// variables send a command's requests to the proxy. Those for loopback pass it
// by, since tests start servers there, unless all of this machine is listed.
func (p *proxy) variables(port int) []string {
	direct := "localhost,127.0.0.1,::1"
	if p.hosts.Allows("localhost") {
		direct = ""
	}
	address := "http://127.0.0.1:" + strconv.Itoa(port)
	pairs := []string{"NODE_USE_ENV_PROXY=1", "NO_PROXY=" + direct, "no_proxy=" + direct}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		pairs = append(pairs, name+"="+address, strings.ToLower(name)+"="+address)
	}
	return pairs
}

func (p *proxy) listenOnLoopback() (port int, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, fmt.Errorf("start the proxy: %w", err)
	}
	p.serve(listener)
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// adopt serves a listener from inside the sandbox: the proxy's own, or one that
// stands for the same port of this machine.
func (p *proxy) adopt(file *os.File, port int) error {
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return err
	}
	if port == proxyPortInside {
		p.serve(listener)
		return nil
	}
	context.AfterFunc(p.ctx, func() { _ = listener.Close() })
	go func() {
		for {
			inside, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(inside, "localhost:"+strconv.Itoa(port))
		}
	}()
	return nil
}

func (p *proxy) forward(inside net.Conn, address string) {
	defer inside.Close()
	if outside, err := new(net.Dialer).DialContext(p.ctx, "tcp", address); err == nil {
		p.splice(inside, inside, outside)
	}
}

func (p *proxy) serve(listener net.Listener) {
	transport := &http.Transport{Proxy: p.upstream, DisableCompression: true}
	plain := &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: transport, FlushInterval: -1,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		address := hostAndPort(r.URL)
		switch {
		case !p.hosts.Allows(address):
			p.refuse(w, address)
		case r.Method == http.MethodConnect:
			p.tunnel(w, address)
		default:
			plain.ServeHTTP(w, r)
		}
	})}
	context.AfterFunc(p.ctx, func() {
		_ = server.Close()
		transport.CloseIdleConnections()
	})
	go func() { _ = server.Serve(listener) }()
}

func hostAndPort(address *url.URL) string {
	usual := "80"
	if address.Scheme == "https" {
		usual = "443"
	}
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), usual))
}

func (p *proxy) refuse(w http.ResponseWriter, address string) {
	const most = 10
	host := strings.TrimSuffix(strings.TrimSuffix(address, ":443"), ":80")
	p.mu.Lock()
	if len(p.refused) < most && !slices.Contains(p.refused, host) {
		p.refused = append(p.refused, host)
	}
	p.mu.Unlock()
	http.Error(w, hostRefusal+host, http.StatusForbidden)
}

// reportRefusals adds the refused hosts to a failed command's output, since most
// tools show only the status that the proxy gave them.
func (p *proxy) reportRefusals(output io.Writer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, host := range p.refused {
		if output != nil {
			fmt.Fprintln(output, hostRefusal+host)
		}
	}
}

func (p *proxy) tunnel(w http.ResponseWriter, address string) {
	outside, err := p.dialTunnel(address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer outside.Close()
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer inside.Close()
	fmt.Fprint(inside, "HTTP/1.1 200 Connection established\r\n\r\n")
	p.splice(inside, buffered, outside)
}

// dialTunnel connects to an address, through the user's own proxy if there is one.
func (p *proxy) dialTunnel(address string) (net.Conn, error) {
	through, err := p.upstream(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	if err != nil {
		return nil, err
	}
	if through == nil {
		return new(net.Dialer).DialContext(p.ctx, "tcp", address)
	}
	conn, err := new(net.Dialer).DialContext(p.ctx, "tcp", hostAndPort(through))
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if through.User != nil {
		password, _ := through.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(through.User.Username()+":"+password)))
	}
	_ = request.Write(conn) // A failure shows when the answer is read.
	answer, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy %s answered %s", through.Host, answer.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// splice copies both ways until the outside has finished, or the sandbox has.
func (p *proxy) splice(inside io.Writer, fromInside io.Reader, outside net.Conn) {
	defer outside.Close()
	defer context.AfterFunc(p.ctx, func() { _ = outside.Close() })()
	go func() {
		_, _ = io.Copy(outside, fromInside)
		if tcp, ok := outside.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}()
	_, _ = io.Copy(inside, outside)
}
