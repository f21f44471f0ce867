package panes

import (
	"context"
	"strings"
	"time"
	"unicode"

	"apnea/internal/fault"
)

// pressEnter submits a line that was pasted. A client may take an early Enter for part of
// the paste, so it is pressed again while the line is seen to lie in the input box. A
// program with no known box gets a second if its screen shows no sign of the first.
func pressEnter(ctx context.Context, line string, look screenReader, press func() error) error {
	const blindPresses, mostPresses, toShow, toTake = 2, 8, 10 * time.Second, 2 * time.Second
	if _, err := awaitScreen(ctx, look, toShow, func(s paneScreen) bool { return !s.hasBox || s.holds(line) }); err != nil {
		return err
	}
	for presses := range mostPresses {
		if err := pause(ctx, reactionTime); err != nil {
			return err
		}
		before, err := look()
		switch {
		case presses > 0 && (err != nil || before.foreign || before.hasBox && !before.holds(line)):
			return nil
		case err != nil:
			return err
		case before.asks, before.foreign:
			return errAsking
		case !before.hasBox && presses >= blindPresses:
			return nil
		}
		if err := press(); err != nil {
			return err
		}
		taken, err := awaitScreen(ctx, look, toTake, func(after paneScreen) bool { return after != before && !after.holds(line) })
		if taken || err != nil {
			// An agent may answer and leave at once.
			return ctx.Err()
		}
	}
	return fault.New(PaneFailed, "the agent does not take the prompt in its input box; press Enter there, or use --mode headless")
}

// awaitScreen reports whether the screen came to be as wanted in time. No multiplexer
// tells of a change, so it has to look again and again.
func awaitScreen(ctx context.Context, look screenReader, within time.Duration, wanted func(paneScreen) bool) (bool, error) {
	for began := time.Now(); time.Since(began) < within; {
		seen, err := look()
		if err != nil || wanted(seen) {
			return err == nil, err
		}
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return false, err
		}
	}
	return false, nil
}

// holds reports whether a line lies in the input box: its end, however that is wrapped
// and framed, or the mark that clients show in place of a long paste.
func (v paneScreen) holds(line string) bool {
	const enough = 12
	wanted := letters(line)
	return v.hasBox && (strings.Contains(strings.ToLower(v.typed), "[paste") ||
		strings.Contains(letters(v.typed), wanted[max(0, len(wanted)-enough):]))
}

func letters(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) }), "")
}
