package sandbox

import (
	"path/filepath"

	"apnea/internal/proc"
	"apnea/internal/text"
)

// guardFolder lies in the sandbox's own /dev, and comes first on its PATH.
const guardFolder = "/dev/.guards"

// jjGuardScript refuses the commands by which jj takes work out of the tree. jj would
// keep that work in its copy of the repository, which is thrown away. Mounts cannot
// tell these commands from `jj status`, which writes the same files.
const jjGuardScript = `
skip=
for word; do
	case $skip$word in
	value*) skip= ;;
	-R | --repository | --config | --config-file | --color | --at-op | --at-operation) skip=value ;;
	-*) ;;
	new | edit | next | prev | commit | ci | abandon | rebase | squash | split | absorb | undo | redo | revert)
		if [ "$("$jj" root --ignore-working-copy 2>/dev/null)" = "$tree" ]; then
			echo "jj $word: version control is read-only in apnea's sandbox; leave your work in the working tree" >&2
			exit 1
		fi
		break ;;
	*) break ;;
	esac
done
exec "$jj" "$@"
`

// jjGuard returns the script to put in front of jj, or "" if none is needed.
func (p *Policy) jjGuard(env proc.Env) string {
	if p.Backend != Namespaces || !p.FillsLayer || p.Rules.decide(filepath.Join(p.Tree, ".jj")).Access != Scratch {
		return ""
	}
	jj, err := env.Find("", "jj")
	if err != nil {
		return ""
	}
	tree, _ := trace(p.Tree)
	return "#!/bin/sh\njj=" + text.Command(jj) + "\ntree=" + text.Command(tree) + jjGuardScript
}
