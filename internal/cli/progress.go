package cli

import (
	"fmt"

	"apnea/internal/engine"
	"apnea/internal/state"
	"apnea/internal/text"
)

// showProgress has a driver report on standard error as it goes. The caller
// ends the display before it prints the reply.
func (a *app) showProgress(host *engine.Host) (end func()) {
	if !a.json {
		host.OnNotice = func(line string) { fmt.Fprintln(a.Stderr, a.paint(a.Stderr, faint, text.Plain(line))) }
		host.OnEvent = func(_ *state.Run, e state.Event) {
			if e.Type != state.EventCreated && e.Type != state.EventCommitting && e.Type != state.EventStopped {
				fmt.Fprintln(a.Stderr, engine.Describe(e))
			}
		}
	}
	return func() {}
}
