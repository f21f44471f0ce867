//go:build forges

package fakeforge

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"apnea/internal/disk"
)

// connect serves the mock on loopback, and puts the real client in its place.
func (f *Forge) connect(client, _ string) (host string, stop func(), err error) {
	programs := os.Getenv("APNEA_TEST_PROGRAMS")
	if err := requireNoNetwork(); err != nil || programs == "" {
		return "", nil, errors.Join(errors.New("real clients run only with no network: use scripts/test-forges"), err)
	}
	listener, host, err := listenOnFreeAddress()
	if err != nil {
		return "", nil, err
	}
	certificate, err := f.selfSigned(host)
	if err != nil {
		return "", nil, err
	}
	const token = "an-invented-token"
	f.Env = f.Env.With("SSL_CERT_FILE="+filepath.Join(f.Dir, "cert.pem"), "GH_ENTERPRISE_TOKEN="+token, "GITLAB_TOKEN="+token)
	server := &http.Server{Handler: *f, TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}}}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	return host, func() { _ = server.Close() }, os.Symlink(filepath.Join(programs, filepath.Base(client)), client)
}

func requireNoNetwork() error {
	links, err := net.Interfaces()
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("%s is up", link.Name)
		}
	}
	return err
}

// listenOnFreeAddress gives each mock an address of its own, since the clients
// take a host with no port.
func listenOnFreeAddress() (listener net.Listener, host string, err error) {
	for last := 1; last < 255; last++ {
		host = fmt.Sprintf("127.0.0.%d", last)
		listener, err = net.Listen("tcp", host+":443")
		if err == nil {
			break
		}
	}
	return listener, host, err
}

func (f *Forge) selfSigned(host string) (tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(host)}, NotAfter: time.Now().Add(24 * time.Hour)}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return tls.Certificate{}, err
	}
	dir, err := disk.Create(f.Dir)
	if err != nil {
		return tls.Certificate{}, err
	}
	defer dir.Close()
	err = dir.WriteNoSync("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: encoded}))
	return tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: private}, err
}
