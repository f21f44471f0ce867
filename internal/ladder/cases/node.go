package cases

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"apnea/internal/text"
)

// nodeTestScript returns the commands that `npm test` comes to in a folder, or nil.
// They are copied into the case, since a climber could change package.json.
func (p project) nodeTestScript(folder string) []string {
	var manifest struct{ Scripts, DevDependencies map[string]string }
	if json.Unmarshal([]byte(text.Decode([]byte(p.texts[path.Join(folder, "package.json")]))), &manifest) != nil {
		return nil
	}
	if script := manifest.Scripts["test"]; script != "" && !strings.Contains(script, "no test specified") {
		return expandScript(manifest.Scripts, "test")
	}
	for _, runner := range []string{"vitest", "jest"} {
		if manifest.DevDependencies[runner] != "" {
			return []string{runner}
		}
	}
	return nil
}

// expandScript splits a script at each &&, and puts in the scripts that it calls.
// It takes each out of the map as it goes, so that none is put in twice.
func expandScript(scripts map[string]string, name string) (steps []string) {
	call := regexp.MustCompile(`^(?:npm|pnpm|yarn|bun)(?: -s| --silent)?(?: run(?:-script)?)?(?: -s| --silent)? (\S+)(?: --)?( .*)?$`)
	script := text.Join(" && ", scripts["pre"+name], scripts[name])
	delete(scripts, "pre"+name)
	delete(scripts, name)
	for step := range strings.SplitSeq(script, "&&") {
		step = strings.TrimSpace(step)
		if match := call.FindStringSubmatch(step); match != nil && scripts[match[1]] != "" {
			steps = append(steps, expandScript(scripts, match[1])...)
			steps[len(steps)-1] += match[2]
		} else {
			steps = append(steps, step)
		}
	}
	return steps
}

func (p project) nodeSuite(folder string) suite {
	root, _ := p.nearestWith(folder, "pnpm-lock.yaml", "yarn.lock", "package-lock.json", "npm-shrinkwrap.json")
	install, locked := p.nodeInstall(root)
	if !locked {
		root = folder
	}
	s := suite{setups: slices.Compact([]string{inFolder(root, install), inFolder(root, unlockedInstall), ""})}
	programs := "$PWD/node_modules/.bin"
	if below, _ := relativeTo(root, folder); root != folder {
		programs += ":$PWD/" + strings.Repeat("../", strings.Count(below, "/")+1) + "node_modules/.bin"
	}
	preamble := `export CI=true PATH="` + programs + `:$PATH"` + "\n"

	steps := p.nodeTestScript(folder)
	isBuild := regexp.MustCompile(`^(\S*build|tsc|tsup|tsdown|rollup|babel|webpack|cd)\b|\bbuild\b`)
	var builds []string
	for _, step := range steps {
		s.scripts = append(s.scripts, p.filesNamedIn(folder, step)...)
		if check := checkOf(step); check.Report != "" {
			// Linters are left out: a case asks whether the code works.
			check.Run = preamble + strings.Join(append(builds, check.Run), "\n")
			s.checks = []Check{check}
			return s
		}
		if isBuild.MatchString(step) && !strings.Contains(step, "--noEmit") {
			builds = append(builds, step)
		}
	}
	s.checks = []Check{{Run: preamble + strings.Join(steps, " && ")}}
	return s
}

const unlockedInstall = "npm install --no-package-lock --no-audit --no-fund"

// nodeInstall keeps to the lock file, unless a patch has added a dependency and
// left that file behind.
func (p project) nodeInstall(folder string) (script string, locked bool) {
	switch {
	case p.has(folder, "pnpm-lock.yaml"):
		return "export CI=true\npnpm install --frozen-lockfile || pnpm install --no-frozen-lockfile", true
	case p.has(folder, "yarn.lock"):
		return "export YARN_NODE_LINKER=node-modules YARN_ENABLE_IMMUTABLE_INSTALLS=false\nyarn install --frozen-lockfile || yarn install", true
	case p.has(folder, "package-lock.json") || p.has(folder, "npm-shrinkwrap.json"):
		return "npm ci --no-audit --no-fund || " + unlockedInstall, true
	}
	return unlockedInstall, false
}

func (p project) filesNamedIn(folder, command string) (names []string) {
	for _, word := range strings.Fields(command) {
		for _, name := range []string{strings.Trim(word, `"'`), word + ".js"} {
			if p.has(folder, name) {
				names = append(names, path.Join(folder, name))
			}
		}
	}
	return names
}
