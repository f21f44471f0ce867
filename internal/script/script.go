// Package script reads a check as bash, and rewrites it so that no failure in
// it goes unnoticed, on any bash from 3.2 on. It is pure.
package script

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxBlockBytes = 512 << 10
	// maxBrackets bounds the parser's recursion.
	maxBrackets = 20_000
)

// ErrEmpty is a block with nothing to run.
var ErrEmpty = errors.New("it holds no command")

// Check reports why a block cannot be run, or nil.
func Check(block string) error {
	_, err := parseBlock(block)
	return err
}

// parsedBlock is a block's text together with its syntax tree.
type parsedBlock struct {
	source string
	file   *syntax.File
}

func parseBlock(source string) (parsedBlock, error) {
	if len(source) > maxBlockBytes {
		return parsedBlock{}, errors.New("it is longer than the limit of 512 KiB")
	}
	if strings.Count(source, "(")+strings.Count(source, "{")+strings.Count(source, "[") > maxBrackets {
		return parsedBlock{}, fmt.Errorf("it has more than the limit of %d brackets", maxBrackets)
	}
	if strings.ContainsRune(source, 0) {
		return parsedBlock{}, errors.New("it holds a NUL byte")
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(source), "")
	if err != nil {
		return parsedBlock{}, fmt.Errorf("it does not parse as bash at line %w", err)
	}
	if len(file.Stmts) == 0 {
		return parsedBlock{}, ErrEmpty
	}
	block := parsedBlock{source: source, file: file}
	for _, stmt := range file.Stmts {
		if strings.HasPrefix(block.textFrom(stmt.Pos()), "$ ") {
			return parsedBlock{}, fmt.Errorf("line %d starts with a `$` prompt, which is not bash", stmt.Pos().Line())
		}
	}
	return block, nil
}

func (b parsedBlock) offsetOf(pos syntax.Pos) int { return min(int(pos.Offset()), len(b.source)) }

func (b parsedBlock) textFrom(pos syntax.Pos) string { return b.source[b.offsetOf(pos):] }

func (b parsedBlock) textOf(node syntax.Node) string {
	start := b.offsetOf(node.Pos())
	return b.source[start:max(start, b.offsetOf(node.End()))]
}
