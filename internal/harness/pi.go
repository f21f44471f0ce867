package harness

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/proc"
	"apnea/internal/sandbox"
)

// piGuard is an extension, since Pi has no permissions of its own.
const piGuard = `import { resolve } from "node:path";
const outbox = %s, tree = %s, commands = [%s, %s];
const within = (path, folder) => path === folder || path.startsWith(folder + "/");
const mayWrite = (path) => within(path, outbox) ||
  tree !== "" && within(path, tree) && ![".apnea", ".git", ".jj"].some((name) => within(path, resolve(tree, name)));
export default (pi) => pi.on("tool_call", ({ toolName, input }) => {
  const writes = toolName === "write" || toolName === "edit";
  const strays = writes && (/^[~@]/.test(input.path) || !mayWrite(resolve(input.path)));
  const runs = toolName === "bash" && !commands.includes(input.command.trim().replace(/( --json| 2>&1)+$/, ""));
  if (strays || runs) return { block: true, reason: %s };
});
`

const piDenial = "apnea does not allow this to your role"

func pi() preset {
	return preset{
		name: "pi", command: piCommand, home: piHome, read: readPi, reportsCost: true,
		inputBox:  piBox,
		busyMarks: []string{"working...", " working ─", "retrying ("},
	}
}

func piCommand(r request) Command {
	c := Command{Advice: r.advice(), Argv: slices.Concat([]string{"pi"}, option("--provider", r.provider), option("--model", r.model))}
	c.Argv = slices.Concat(c.Argv, option("--thinking", strings.Replace(r.effort, "max", "xhigh", 1)), option("--session-dir", r.Conversations), option("--session", r.Continues))
	c.Folder = r.Conversations
	tools := "read,write,edit,grep,find,ls"
	if r.confined || r.isCoder() {
		tools += ",bash"
	}
	if !r.full {
		c.Argv = append(c.Argv, "--tools", tools)
	}
	if !r.full && !r.confined {
		c.Rules = Rules{Flag: "-e", Suffix: ".ts", Text: piRules(r)}
	}
	if r.Interactive {
		c.PromptArgs = []string{}
	} else {
		c.Argv = append(c.Argv, "--mode", "json", "-p")
	}
	return c
}

func piRules(r request) string {
	writableTree := ""
	if r.isCoder() {
		writableTree = r.Root
	}
	lines := r.verifyLines()
	return fmt.Sprintf(piGuard, quote(r.Outbox), quote(writableTree), quote(lines[0]), quote(lines[1]), quote(piDenial))
}

func piHome(env proc.Env) clientHome {
	folder := sandbox.Locate(env, "PI_CODING_AGENT_DIR", ".pi/agent")
	return clientHome{
		folders:  []string{folder},
		settings: filepath.Join(folder, "settings.json"),
		guarded:  "settings.json extensions/ skills/ models.json? AGENTS.md? SYSTEM.md? prompts? git? npm?",
		// It downloads rg and fd there, and later runs them.
		throwAway: "bin",
		anyVendor: true,
	}
}

type piEvent struct {
	Type, ID string
	Message  struct {
		Role, StopReason, ErrorMessage string
		Content                        []struct {
			Type, Text, Name string
			Arguments        toolInput
		}
		Usage struct {
			Input, Output, CacheRead, CacheWrite int64
			Cost                                 struct{ Total float64 }
		}
	}
}

func readPi(r *Reader, line []byte) {
	e := decode[piEvent](line)
	m := e.Message
	if e.Type == "session" {
		r.name(e.ID)
	}
	if e.Type == "message_end" && m.Role == "toolResult" && len(m.Content) > 0 && m.Content[0].Text == piDenial {
		r.deny(r.lastCall)
	}
	if e.Type != "message_end" || m.Role != "assistant" {
		return
	}
	r.report.Usage.Tokens += m.Usage.Input + m.Usage.Output + m.Usage.CacheRead + m.Usage.CacheWrite
	r.report.Usage.Cached += m.Usage.CacheRead
	r.report.Usage.Cost += m.Usage.Cost.Total
	for _, block := range m.Content {
		r.say(block.Text)
		if block.Type == "toolCall" {
			r.call(block.Name, block.Arguments)
		}
	}
	if m.StopReason == "error" {
		r.fail(m.ErrorMessage, 0)
	} else {
		r.succeed()
	}
}
