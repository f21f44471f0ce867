package engine

import (
	"slices"
	"time"
)

// runsToBeRestless is how many runs in a row must change a file. Two are not
// enough, since a chain of formatters may need that many to settle.
const runsToBeRestless = 3

// repeatUntilSteady runs checks or hooks, and again for as long as they change the
// phase's files. That is cheaper than the review which each change would cost. The
// files that change every time are held as restless.
//
// run returns the files that it changed, and whether to go on. The results are the
// files that any run changed and that are still the phase's, and whether the last
// run left those alone.
func (tx *Tx) repeatUntilSteady(run func() (changed []string, goOn bool, err error)) (altered []string, steady bool, err error) {
	var always, changed []string
	for runs, goOn := 0, true; goOn && runs < runsToBeRestless; runs++ {
		if changed, goOn, err = tx.runInAnotherSecond(always, run); err != nil {
			return nil, false, err
		}
		if runs == 0 {
			always = slices.Clone(changed)
		}
		always = slices.DeleteFunc(always, func(file string) bool { return !slices.Contains(changed, file) })
		altered = append(altered, changed...)
		if len(always) > 0 && runs == runsToBeRestless-1 {
			err = tx.holdRestless(always)
		}
		goOn = goOn && len(changed) > 0
	}
	slices.Sort(altered)
	return tx.Run.WithoutHeld(slices.Compact(altered)), len(tx.Run.WithoutHeld(changed)) == 0, err
}

// runInAnotherSecond repeats a run that has written one of the suspects again with
// no change, within the second of its last writing. A file that holds the time of
// day would otherwise pass for steady here, and differ at each later run.
func (tx *Tx) runInAnotherSecond(suspects []string, run func() ([]string, bool, error)) (changed []string, goOn bool, err error) {
	tracker := tx.workcopy()
	before := tracker.WrittenAt(suspects)
	changed, goOn, err = run()
	if err != nil || !goOn {
		return changed, goOn, err
	}
	for file, now := range tracker.WrittenAt(tracker.WrittenSince(before)) {
		if !slices.Contains(changed, file) && now.Sub(before[file]) < time.Second {
			// A file's time lags the clock by a few milliseconds.
			time.Sleep(min(time.Second, time.Until(now.Add(20*time.Millisecond).Truncate(time.Second).Add(time.Second))))
			again, goOn, err := run()
			return append(changed, again...), goOn, err
		}
	}
	return changed, goOn, nil
}

func (tx *Tx) holdRestless(files []string) error {
	s, err := tx.snapshot()
	if err != nil {
		return err
	}
	tracker := tx.workcopy()
	fresh, err := tracker.AddedPaths(tx.ctx, s.HeadTree, s.Tree)
	if err != nil {
		return err
	}
	return tx.save(tx.Run.NoteRestless(files, fresh, tracker.Stamp))
}
