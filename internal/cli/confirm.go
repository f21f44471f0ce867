package cli

import (
	"context"
	"fmt"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/text"

	"apnea/internal/ops"
)

// askToConfirm shows the repository's own commands, and reports whether the user has
// allowed them.
func (a *app) askToConfirm(ctx context.Context, s *ops.Session, refusal *fault.Error) bool {
	fmt.Fprintf(a.Stderr, "\n%s\n\n%s\n\n", a.paint(a.Stderr, yellow, refusal.Message), text.Plain(strings.Join(refusal.Commands, "\n")))
	answer, _ := a.ask(ctx, "Run these as you? [y/N]")
	if !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return false
	}
	p, err := s.Project()
	return err == nil && p.Confirmations().Add(refusal.Commands) == nil
}
