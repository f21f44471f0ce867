package vcs

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"strings"

	"apnea/internal/proc"
)

// Hunk is a stretch of a file around added lines.
type Hunk struct {
	Path string
	// FirstLine is the number, in the new file, of the first line of Text.
	FirstLine int
	// Text holds the added lines and a few around them. Added has an element for
	// each of its lines.
	Text  string
	Added []bool
	// Removed holds the lines that were taken out here.
	Removed string
}

func (o *objects) EachHunk(ctx context.Context, from, to string, visit func(Hunk)) error {
	if from == to {
		return nil
	}
	parser := &hunkParser{visit: visit}
	defer parser.flush()
	// An attribute or UTF-16 makes git call a file binary that is text all the same.
	if patch, known := o.patches.peek([2]string{from, to}); known && !strings.Contains(patch, "\nBinary files ") {
		_, err := io.WriteString(parser, patch)
		return err
	}
	if patch, known := o.textPatches.peek([2]string{from, to}); known {
		_, err := io.WriteString(parser, patch)
		return err
	}
	// A phase is searched before its review and again at its commit.
	kept := &proc.Clip{Head: longestKeptPatch}
	if err := o.writePatch(ctx, io.MultiWriter(parser, kept), nil, "--text", from, to, "--"); err != nil {
		return err
	}
	if !kept.Clipped() {
		o.textPatches.put([2]string{from, to}, kept.String())
	}
	return nil
}

func (o *objects) EachCommittedHunk(ctx context.Context, base, head string, visit func(Hunk)) error {
	if base == head || head == "" {
		return nil
	}
	commits, err := o.commitsBetween(ctx, base, head, "--no-merges")
	if err != nil {
		return err
	}
	parser := &hunkParser{visit: visit}
	defer parser.flush()
	return o.writePatch(ctx, parser, strings.NewReader(commits), "--text", "--stdin", "--root", "--no-commit-id")
}

// longestHunk bounds the memory for a file of any size. A longer hunk is visited
// in parts, and a longer line in pieces.
const longestHunk = 1 << 20

// hunkParser is a writer that reads a patch.
type hunkParser struct {
	visit func(Hunk)
	// line is the start of a line whose end has not come yet.
	line []byte

	path          string
	inHunk        bool
	nextLine      int
	hunk          Hunk
	text, removed strings.Builder
}

func (p *hunkParser) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		p.line = append(p.line, piece...)
		switch {
		case piece[len(piece)-1] == '\n':
			p.readLine(p.line)
			p.line = p.line[:0]
		case len(p.line) > longestHunk:
			p.readLine(p.line)
			p.line = p.line[:1]
			p.nextLine--
		}
	}
	return len(data), nil
}

func (p *hunkParser) readLine(line []byte) {
	switch sign := line[0]; {
	case p.inHunk && (sign == '+' || sign == ' '):
		p.text.Write(line[1:])
		p.hunk.Added = append(p.hunk.Added, sign == '+')
		p.nextLine++
	case p.inHunk && sign == '-':
		p.removed.Write(line[1:])
	case sign == '\\':
	case sign == '@':
		p.flush()
		_, position, _ := strings.Cut(string(line), " +")
		p.nextLine, _ = strconv.Atoi(position[:max(0, strings.IndexAny(position, ", "))])
		p.hunk.FirstLine = p.nextLine
		p.inHunk = true
	default:
		p.flush()
		p.inHunk = false
		if name, ok := strings.CutPrefix(string(line), "+++ "); ok {
			p.path = patchPath(name)
		}
	}
	if p.text.Len()+p.removed.Len() > longestHunk {
		p.flush()
	}
}

// patchPath reads the name in a patch's header, which git quotes as C would.
func patchPath(name string) string {
	name = strings.TrimRight(name, "\t\n")
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	return strings.TrimPrefix(name, "b/")
}

func (p *hunkParser) flush() {
	p.hunk.Path = p.path
	p.hunk.Text = p.text.String()
	p.hunk.Removed = p.removed.String()
	if (p.hunk.Text != "" || p.hunk.Removed != "") && !isOwn(p.path) {
		p.visit(p.hunk)
	}
	p.text.Reset()
	p.removed.Reset()
	p.hunk = Hunk{FirstLine: p.nextLine}
}
