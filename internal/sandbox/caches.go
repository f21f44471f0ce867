package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/proc"
)

// toolCache is a folder that a build tool fills by itself.
type toolCache struct {
	// variable moves the folder from its usual place in the home folder.
	variable, usual string
	// program has the folder made, if that program is installed.
	program string
	// shared names what may be written where the folder cannot be copied, since
	// the rest of it holds programs or settings. "." is all of it.
	shared string
}

func toolCaches() []toolCache {
	return []toolCache{
		{"", "Library/Caches", "", "."},
		{"GOCACHE", "", "go", "."},
		{"GOMODCACHE", "", "go", "."},
		{"GOPATH", "go", "go", "pkg/"},
		{"npm_config_cache", ".npm", "npm", "."},
		{"NPM_CONFIG_CACHE", "", "npm", "."},
		{"YARN_CACHE_FOLDER", "", "yarn", "."},
		{"", ".yarn/berry", "yarn", "."},
		{"BUN_INSTALL_CACHE_DIR", ".bun/install/cache", "bun", "."},
		{"DENO_DIR", "", "deno", "."},
		{"COREPACK_HOME", "", "corepack", "."},
		{"CARGO_HOME", ".cargo", "cargo", "registry/ git/ .package-cache .package-cache-mutate .global-cache"},
		{"CARGO_TARGET_DIR", "", "cargo", "."},
		{"RUSTUP_HOME", ".rustup", "", ""},
		{"PIP_CACHE_DIR", "", "pip", "."},
		{"UV_CACHE_DIR", "", "uv", "."},
		{"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "uv", ""},
		{"WORKON_HOME", ".local/share/virtualenvs", "pipenv", "."},
		{"VIRTUAL_ENV", "", "", ""},
		{"PRE_COMMIT_HOME", "", "pre-commit", "."},
		{"", ".m2", "mvn", "repository/ wrapper/"},
		{"GRADLE_USER_HOME", ".gradle", "java", "caches/ daemon/ wrapper/ native/ notifications/ .tmp/"},
		{"", ".ivy2", "sbt", "."},
		{"NUGET_PACKAGES", ".nuget/packages", "dotnet", "."},
		{"", ".bundle/cache", "bundle", "."},
		{"", ".hex/packages", "mix", "."},
		{"PUB_CACHE", ".pub-cache", "dart", "hosted/ git/"},
		{"CCACHE_DIR", ".ccache", "", "."},
	}
}

// openCaches lets build tools write to their caches.
func (p *Policy) openCaches(env proc.Env) {
	general := Locate(env, "XDG_CACHE_HOME", ".cache")
	p.Rules = append(p.Rules, Rule{Path: general, Access: Cache, MakeFolder: true})
	env = append(goSettings(env), env...)
	for _, cache := range toolCaches() {
		folder, _, _ := strings.Cut(Locate(env, cache.variable, cache.usual), string(filepath.ListSeparator))
		// What is in the tree is the tree's, and a tool that was told to use the
		// whole of the home folder does not get that.
		if within(folder, general) || within(folder, p.Tree) || within(home(env), folder) {
			continue
		}
		installed := cache.program != "" && isInstalled(env, cache.program)
		if p.Backend == Namespaces || cache.shared == "." {
			p.Rules = append(p.Rules, Rule{Path: folder, Access: Cache, MakeFolder: installed})
			continue
		}
		for name := range strings.FieldsSeq(cache.shared) {
			p.Rules = append(p.Rules, Rule{Path: filepath.Join(folder, name), Access: Cache, MakeFolder: installed && strings.HasSuffix(name, "/")})
		}
	}
	p.openPnpm(env)
}

func (p *Policy) openPnpm(env proc.Env) {
	locked := exists(filepath.Join(p.Tree, "pnpm-lock.yaml"))
	if !locked && !isInstalled(env, "pnpm") {
		return
	}
	store := pnpmStore(env)
	// The second holds the versions of pnpm that projects ask for.
	for _, folder := range []string{store, filepath.Join(pnpmHome(env), ".tools")} {
		p.Rules = append(p.Rules, Rule{Path: folder, Access: Cache, MakeFolder: true})
	}
	// pnpm would find that it cannot link from its store into the tree, and start
	// a second store there. npm warns of this variable, so its projects go without.
	if locked || !exists(filepath.Join(p.Tree, "package-lock.json")) {
		p.Set = append(p.Set, "npm_config_store_dir="+store, "pnpm_config_store_dir="+store)
	}
}

func pnpmHome(env proc.Env) string {
	switch moved := env.Get("PNPM_HOME"); {
	case filepath.IsAbs(moved):
		return moved
	case runtime.GOOS == "darwin" && env.Get("XDG_DATA_HOME") == "":
		return filepath.Join(home(env), "Library", "pnpm")
	default:
		return filepath.Join(Locate(env, "XDG_DATA_HOME", ".local/share"), "pnpm")
	}
}

func isInstalled(env proc.Env, program string) bool {
	_, err := env.Find("", program)
	return err == nil
}

// goSettings reads the file that `go env -w` writes.
func goSettings(env proc.Env) proc.Env {
	folder := Locate(env, "XDG_CONFIG_HOME", ".config")
	if runtime.GOOS == "darwin" {
		folder = filepath.Join(home(env), "Library", "Application Support")
	}
	data, _ := os.ReadFile(filepath.Join(folder, "go", "env")) // Most users have none.
	return strings.Split(string(data), "\n")
}

// pnpmStore goes by the user's settings alone. The tree also names a store, but
// the coder could have written that.
func pnpmStore(env proc.Env) string {
	for _, variable := range []string{"pnpm_config_store_dir", "npm_config_store_dir"} {
		if store := env.Get(variable); filepath.IsAbs(store) {
			return store
		}
	}
	for _, file := range []string{filepath.Join(home(env), ".npmrc"), filepath.Join(Locate(env, "XDG_CONFIG_HOME", ".config"), "pnpm", "rc")} {
		for _, store := range SettingsIn(file, "store-dir") {
			if inHome, found := strings.CutPrefix(store, "~/"); found {
				return filepath.Join(home(env), inHome)
			}
			if filepath.IsAbs(store) {
				return store
			}
		}
	}
	return filepath.Join(pnpmHome(env), "store")
}

// SettingsIn returns the values of a file's "key = value" lines for one key.
func SettingsIn(file, key string) []string {
	data, _ := disk.ReadFile(file) // A file that is not there sets nothing.
	var values []string
	for line := range strings.Lines(string(data)) {
		name, value, _ := strings.Cut(line, "=")
		if strings.TrimSpace(name) == key {
			value, _, _ = strings.Cut(value, " #")
			values = append(values, strings.Trim(value, " \t\r\n\"'"))
		}
	}
	return values
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
