package acp

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
)

// Leave is what an agent may do when it asks. The protocol leaves it to the agent when
// to ask.
type Leave struct {
	// Anything is for an agent with full access, or one that a sandbox holds.
	Anything bool `json:"anything,omitempty"`
	// Root is the working tree and Outbox the folder that any role may write. Both are absolute.
	Root   string `json:"root"`
	Outbox string `json:"outbox"`
	// EditsTree lets it change the working tree, but not version control's files or apnea's.
	EditsTree bool `json:"edits_tree,omitempty"`
	// Commands are the whole lines that it may run.
	Commands []string `json:"commands,omitempty"`
}

type toolCall struct {
	ToolCallID, Title string
	Kind              sdk.ToolKind
	Status            sdk.ToolCallStatus
	Locations         []sdk.ToolCallLocation
	RawInput          struct{ Command string }
	announced         bool
}

// command is the line to run, which some agents give only as the title.
func (call toolCall) command() string {
	return strings.TrimSpace(cmp.Or(call.RawInput.Command, call.Title))
}

func (call toolCall) describe() string {
	subject := call.command()
	if call.Kind != sdk.ToolKindExecute && len(call.Locations) > 0 {
		subject = call.Locations[0].Path
	}
	return strings.TrimSpace(string(call.Kind) + " " + subject)
}

func (l Leave) allows(call toolCall) bool {
	if l.Anything {
		return true
	}
	switch call.Kind {
	case sdk.ToolKindRead, sdk.ToolKindSearch, sdk.ToolKindThink:
		return true
	case sdk.ToolKindEdit, sdk.ToolKindDelete, sdk.ToolKindMove:
		strays := func(at sdk.ToolCallLocation) bool { return !l.mayWrite(at.Path) }
		return len(call.Locations) > 0 && !slices.ContainsFunc(call.Locations, strays)
	case sdk.ToolKindExecute:
		return slices.Contains(l.Commands, call.command())
	default:
		return false
	}
}

func (l Leave) mayWrite(path string) bool {
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.Root, path)
	}
	path = filepath.Clean(path)
	if strings.HasPrefix(path, l.Outbox+"/") {
		return true
	}
	relative, inTree := strings.CutPrefix(path, l.Root+"/")
	top, _, _ := strings.Cut(strings.ToLower(relative), "/")
	return l.EditsTree && inTree && !slices.Contains([]string{".apnea", ".git", ".jj"}, top)
}
