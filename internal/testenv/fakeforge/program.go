package fakeforge

import (
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/proc"
)

// Main is the stand-in for gh or glab if it is called by such a name, and
// otherwise what people do on the forge. $FORGE is the mock's folder.
func Main(argv []string, env proc.Env) int {
	f := Forge{Dir: env.Get("FORGE"), Env: env}
	var err error
	if name := filepath.Base(argv[0]); name == "gh" || name == "glab" {
		err = f.standIn(name, argv[1:])
	} else {
		err = f.act(argv[1], argv[2:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// standIn knows `api`, and fails as the real clients do.
func (f Forge) standIn(client string, args []string) error {
	if len(args) < 2 || args[0] != "api" {
		return fmt.Errorf("the stand-in for %s does not know %q", client, args)
	}
	flag := func(name string) string {
		if at := slices.Index(args, name); at >= 0 {
			return args[at+1]
		}
		return ""
	}
	path := args[len(args)-1]
	if client == "glab" {
		path = "v4/" + path
	} else if path != "graphql" {
		path = "v3/" + path
	}
	var body io.Reader
	if flag("--input") == "-" {
		body = os.Stdin
	}
	request := httptest.NewRequest(flag("--method"), "/api/"+path, body)
	request.Header.Set("Content-Type", strings.TrimPrefix(flag("--header"), "Content-Type: "))
	reply := httptest.NewRecorder()
	f.ServeHTTP(reply, request)
	if reply.Code >= 300 {
		return fmt.Errorf("%s: %s (HTTP %d)", client, strings.TrimSpace(reply.Body.String()), reply.Code)
	}
	if client == "gh" && strings.Contains(reply.Body.String(), "\x1b") && !slices.Contains(args, "--allow-escape-sequences") {
		return fmt.Errorf("the response contains terminal escape sequences")
	}
	_, err := reply.Body.WriteTo(os.Stdout)
	return err
}

// act does one thing to the newest ticket:
//
//	issue TITLE BODY      opens an issue
//	comment AUTHOR TEXT   comments in the conversation
//	thread AUTHOR TEXT    comments on a line of README.md
//	reply ID AUTHOR TEXT  replies in a thread
//	edit OLD NEW          edits the description, as a browser does
//	state STATE           merges or closes it
//	ci FILE               makes a commit's check need a file
//	writers NAME...       says who may push
//	show                  prints everything
//	await TEXT            waits until show would print the text
func (f Forge) act(verb string, args []string) error {
	if verb == "await" {
		return f.await(args[0])
	}
	return f.Update(func(s *State) {
		newest := len(s.Tickets)
		switch verb {
		case "issue":
			s.Tickets = append(s.Tickets, &Ticket{Title: args[0], Body: args[1], State: "open"})
		case "comment":
			s.AddComment(Comment{Ticket: newest, Author: args[0], Body: args[1]})
		case "thread":
			s.AddComment(Comment{Ticket: newest, Author: args[0], Body: args[1], Path: "README.md"})
		case "reply":
			s.AddComment(Comment{Ticket: newest, Author: args[1], Body: args[2], Path: "README.md", Thread: number(args[0])})
		case "edit":
			t := s.Tickets[newest-1]
			t.Body = strings.ReplaceAll(strings.Replace(t.Body, args[0], args[1], 1), "\n", "\r\n")
		case "state":
			s.Tickets[newest-1].State = args[0]
		case "ci":
			s.Needs = args[0]
		case "writers":
			s.Writers = args
		default:
			fmt.Print(s.show())
		}
	})
}

func (s *State) show() string {
	var out strings.Builder
	for i, t := range s.Tickets {
		fmt.Fprintf(&out, "#%d %s %q", i+1, t.State, t.Title)
		if t.Branch != "" {
			fmt.Fprintf(&out, " %s:%s into %s draft=%t conflicts=%t green=%t", t.Source, t.Branch, t.Base, t.Draft, s.conflicts(t), s.passes(s.head(t)))
		}
		fmt.Fprintf(&out, "\nbody: %q\n", t.Body)
	}
	for i, c := range s.Comments {
		fmt.Fprintf(&out, "comment %d on #%d by %s: %q\n", i+1, c.Ticket, c.Author, c.Body)
	}
	for _, action := range s.QuickActions {
		fmt.Fprintf(&out, "quick action: %s\n", action)
	}
	return out.String()
}

func (f Forge) await(text string) error {
	var shown string
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if err := f.Update(func(s *State) { shown = s.show() }); err != nil || strings.Contains(shown, text) {
			return err
		}
	}
	return fmt.Errorf("%q did not appear in:\n%s", text, shown)
}
