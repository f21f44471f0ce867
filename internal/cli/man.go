package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/ops"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// The pages are written here because cobra's generator would bring a Markdown
// renderer into every start of the binary.

type manRequest struct {
	Dir string `arg:"DIR"`
}

type manResult struct {
	reply.Summary `json:"-"`
	Pages         []string `json:"pages"`
}

func (a *app) manCommand() *cobra.Command {
	return command(ops.Doc{
		Use: "man DIR", Short: "Write the manual pages into a folder", Example: "apnea man ~/.local/share/man/man1",
	}, func(_ context.Context, req manRequest) {
		if req.Dir == "" {
			a.fail(fault.New(fault.Usage, "name the folder for the pages"), reply.Guide{})
			return
		}
		var result manResult
		dir, err := disk.Create(a.path(req.Dir))
		if err == nil {
			defer dir.Close()
			result.Pages, err = writePages(dir, a.root())
		}
		if err != nil {
			a.fail(fault.From(err), reply.Guide{})
			return
		}
		result.Message = "wrote " + text.Count(len(result.Pages), "page") + " to " + dir.Name()
		a.succeed(result)
	})
}

// path resolves a file that the user named, as -C asks.
func (a *app) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.dir, name)
}

func writePages(dir *disk.Dir, cmd *cobra.Command) ([]string, error) {
	pages := []string{pageName(cmd) + ".1"}
	if err := dir.WriteNoSync(pages[0], []byte(manPage(cmd))); err != nil {
		return nil, fmt.Errorf("write %s: %w", pages[0], err)
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			more, err := writePages(dir, child)
			if err != nil {
				return nil, err
			}
			pages = append(pages, more...)
		}
	}
	return pages, nil
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func manPage(cmd *cobra.Command) string {
	var page, children, options strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&page, ".SH %s\n%s\n", title, strings.TrimSuffix(body, "\n"))
		}
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			fmt.Fprintf(&children, ".TP\n\\fB%s\\fR(1)\n%s\n", roff(pageName(child)), roff(child.Short))
		}
	}
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) { options.WriteString(option(flag)) })
	}
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"apnea %s\" \"apnea manual\"\n.nh\n.ad l\n", strings.ToUpper(pageName(cmd)), versionName())
	section("NAME", roff(pageName(cmd)+" - "+cmd.Short))
	section("SYNOPSIS", `\fB`+roff(cmd.UseLine())+`\fR`)
	section("DESCRIPTION", strings.ReplaceAll(roff(cmd.Long), "\n\n", "\n.PP\n"))
	section("COMMANDS", children.String())
	section("OPTIONS", options.String())
	if cmd.Example != "" {
		section("EXAMPLES", ".nf\n"+roff(cmd.Example)+"\n.fi")
	}
	if cmd.HasParent() {
		section("SEE ALSO", `\fB`+roff(pageName(cmd.Parent()))+`\fR(1)`)
	}
	return page.String()
}

func option(flag *pflag.Flag) string {
	if flag.Hidden {
		return ""
	}
	value, usage := pflag.UnquoteUsage(flag)
	names := "--" + flag.Name
	if flag.Shorthand != "" {
		names = "-" + flag.Shorthand + ", " + names
	}
	return fmt.Sprintf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(names), roff(value), roff(usage))
}

// roff keeps quotes and hyphens as they are typed, so that examples can be pasted.
func roff(s string) string {
	s = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "\n.", "\n\\&.").Replace("\n" + s)
	return s[1:]
}
