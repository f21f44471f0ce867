//go:build agents

package clients

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// serveRegistry points npm at a registry whose one package, greeter, has a
// program that writes generated.txt.
func (w *world) serveRegistry() {
	const manifest = `"name":"greeter","version":"1.0.0","bin":{"greeter":"generate.js"}`
	w.Sh(w, w.Root, `mkdir package; echo '{`+manifest+`}' > package/package.json
		printf '#!%s\nrequire("fs").writeFileSync("generated.txt", "generated")\n' `+programs+`/node > package/generate.js
		tar -cf greeter.tar package`)
	archive, err := os.ReadFile(filepath.Join(w.Root, "greeter.tar"))
	require.NoError(w, err)
	sum := sha512.Sum512(archive)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			_, _ = out.Write(archive)
			return
		}
		fmt.Fprintf(out, `{"name":"greeter","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{%s,`+
			`"dist":{"tarball":"http://%s/greeter/-/greeter-1.0.0.tgz","integrity":"sha512-%s"}}}}`,
			manifest, r.Host, base64.StdEncoding.EncodeToString(sum[:]))
	}))
	w.Cleanup(server.Close)
	w.Sh(w, w.Home, `printf 'registry=%s\naudit=false\nfund=false\nupdate-notifier=false\n' `+server.URL+` > .npmrc`)
}
