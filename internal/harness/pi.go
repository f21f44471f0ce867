package harness

import "slices"

func pi() preset {
	return preset{name: "pi", command: piCommand, read: readPi, tellsCost: true, busy: []string{"working...", "retrying ("}}
}

func piCommand(o order) Command {
	c := Command{Argv: slices.Concat([]string{"pi"}, option("--provider", o.provider), option("--model", o.model))}
	// Pi has no rules for paths or commands: a tool is either there or not.
	if !o.full && !o.codes() {
		c.Argv, c.Advice = append(c.Argv, "--tools", "read,write,grep,find,ls"), o.advice()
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
