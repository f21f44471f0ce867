// Package script reads a verify block as bash, and rewrites it so that every
// top-level statement counts. It is pure.
package script

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxBrackets bounds the parser's recursion.
const maxBlock, maxBrackets = 512 << 10, 20_000

// ErrEmpty is a block with nothing to run.
var ErrEmpty = errors.New("it holds no command")

// Check reports why a block cannot be run, or nil.
func Check(block string) error {
	_, err := parse(block)
	return err
}

func parse(block string) (*syntax.File, error) {
	if len(block) > maxBlock {
		return nil, errors.New("it is longer than the limit of 512 KiB")
	}
	if strings.Count(block, "(")+strings.Count(block, "{")+strings.Count(block, "[") > maxBrackets {
		return nil, fmt.Errorf("it has more than the limit of %d brackets", maxBrackets)
	}
	if strings.ContainsRune(block, 0) {
		return nil, errors.New("it holds a NUL byte")
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(block), "")
	if err != nil {
		return nil, fmt.Errorf("it does not parse as bash at line %w", err)
	}
	if len(file.Stmts) == 0 {
		return nil, ErrEmpty
	}
	for _, stmt := range file.Stmts {
		if strings.HasPrefix(from(block, stmt.Pos()), "$ ") {
			return nil, fmt.Errorf("line %d starts with a `$` prompt, which is not bash", stmt.Pos().Line())
		}
	}
	return file, nil
}

func offset(block string, pos syntax.Pos) int { return min(int(pos.Offset()), len(block)) }

func from(block string, pos syntax.Pos) string { return block[offset(block, pos):] }
