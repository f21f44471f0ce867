package harness

import (
	"fmt"
	"slices"
)

// piGuard is an extension, since Pi has no permissions of its own.
const piGuard = `import { resolve } from "node:path";
const folder = %s, commands = [%s, %s];
export default (pi) => pi.on("tool_call", ({ toolName, input }) => {
  const writes = toolName === "write" || toolName === "edit";
  const strays = writes && (/^[~@]/.test(input.path) || !resolve(input.path).startsWith(folder + "/"));
  const runs = toolName === "bash" && !commands.includes(input.command.trim().replace(/( --json| 2>&1)+$/, ""));
  if (strays || runs) return { block: true, reason: %s };
});
`

const piDenial = "apnea does not allow this to your role"

func pi() preset {
	return preset{name: "pi", command: piCommand, read: readPi, tellsCost: true, busy: []string{"working...", "retrying ("}}
}

func piCommand(o order) Command {
	c := Command{Argv: slices.Concat([]string{"pi"}, option("--provider", o.provider), option("--model", o.model))}
	if !o.full {
		tools, folder, lines := "read,write,edit,grep,find,ls", o.notes(), o.verifyLines()
		if o.codes() {
			tools, folder = tools+",bash", o.Root
		}
		c.Argv, c.Advice = append(c.Argv, "--tools", tools), o.advice()
		c.Rules = Rules{Flag: "-e", Suffix: ".ts", Text: fmt.Sprintf(piGuard, quote(folder), quote(lines[0]), quote(lines[1]), quote(piDenial))}
	}
	if o.Interactive {
		c.PromptArgs = []string{}
	} else {
		c.Argv = append(c.Argv, "--mode", "json", "-p")
	}
	return c
}

type piEvent struct {
	Type    string
	Message struct {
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
	if e.Type == "message_end" && m.Role == "toolResult" && len(m.Content) > 0 && m.Content[0].Text == piDenial {
		r.deny(r.lastCall)
	}
	if e.Type != "message_end" || m.Role != "assistant" {
		return
	}
	r.report.Usage.Tokens += m.Usage.Input + m.Usage.Output + m.Usage.CacheRead + m.Usage.CacheWrite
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
