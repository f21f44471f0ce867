package harness

import (
	"cmp"
	"slices"
	"strings"
)

func opencode() preset {
	return preset{
		name: "opencode", command: opencodeCommand, read: readOpencode, tellsCost: true,
		busy: []string{"esc interrupt"},
		asks: []string{"permission required"},
	}
}

func opencodeCommand(o order) Command {
	model := o.model
	if o.provider != "" && model != "" {
		model = o.provider + "/" + model
	}
	c := Command{Argv: []string{"opencode", "run", "--format", "json"}, Advice: o.advice()}
	if o.Interactive {
		c.Argv, c.PromptArgs = c.Argv[:1], []string{"--prompt"}
	}
	c.Argv = slices.Concat(c.Argv, option("-m", model))
	// Outside git, paths are matched from the root of the file system.
	edit, bash := allowOnly(".apnea/*", strings.TrimPrefix(o.notes(), "/")+"/*"), `"deny"`
	switch lines := o.verifyLines(); {
	case o.full:
		edit, bash = `"allow"`, `"allow","external_directory":"allow"`
	case o.codes():
		edit, bash = `"allow"`, allowOnly(lines[0]+" *", lines[1]+" *")
	}
	c.Set = []string{`OPENCODE_PERMISSION={"edit":` + edit + `,"bash":` + bash + `}`}
	return c
}

// allowOnly writes rules in order, since the last one that matches decides.
func allowOnly(patterns ...string) string {
	rules := []string{`"*":"deny"`}
	for _, pattern := range patterns {
		rules = append(rules, quote(pattern)+`:"allow"`)
	}
	return "{" + strings.Join(rules, ",") + "}"
}

type opencodeEvent struct {
	Type string
	Part struct {
		Text, Tool string
		Cost       float64
		State      struct {
			Input toolInput
			Error string
		}
		Tokens struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Read, Write int64 }
		}
	}
	Error struct {
		Name string
		Data struct {
			Message         string
			StatusCode      int
			ResponseHeaders struct {
				RetryAfter string `json:"retry-after"`
			}
		}
	}
}

func readOpencode(r *Reader, line []byte) {
	switch e := decode[opencodeEvent](line); e.Type {
	case "text":
		r.say(e.Part.Text)
	case "tool_use":
		r.call(e.Part.Tool, e.Part.State.Input)
		if mentions(e.Part.State.Error, "rule which prevents", "rejected permission") {
			r.deny(e.Part.State.Input.describe(e.Part.Tool))
		}
	case "step_finish":
		t := e.Part.Tokens
		r.report.Usage.Tokens += t.Input + t.Output + t.Reasoning + t.Cache.Read + t.Cache.Write
		r.report.Usage.Cost += e.Part.Cost
		r.succeed()
	case "error":
		message := cmp.Or(e.Error.Data.Message, e.Error.Name)
		if after := e.Error.Data.ResponseHeaders.RetryAfter; after != "" {
			message += " (retry-after: " + after + ")"
		}
		r.fail(message, e.Error.Data.StatusCode)
	}
}
