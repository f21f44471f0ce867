package project

import (
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// findByPrefix returns the latest run whose slug or id begins so, unless runs of
// several names do.
func findByPrefix(runs []ListedRun, prefix string) (ListedRun, error) {
	runs = slices.DeleteFunc(runs, func(l ListedRun) bool {
		// Every slug that is one or two hex digits would otherwise match some id.
		const shortestID = 4
		return !strings.HasPrefix(l.Slug, prefix) && (len(prefix) < shortestID || !strings.HasPrefix(l.RunID, prefix))
	})
	var slugs []string
	for _, l := range runs {
		slugs = append(slugs, l.Slug)
	}
	slices.Sort(slugs)
	switch slugs = slices.Compact(slugs); len(slugs) {
	case 0:
		return ListedRun{}, fault.New(UnknownRun, "this repository has no run called %q", prefix).Try("apnea runs")
	case 1:
		return runs[0], nil
	}
	return ListedRun{}, fault.New(UnknownRun, "%q is the start of several runs: %s; give more of the name", prefix, text.List(slugs)).Try("apnea runs")
}

// TurnTo turns to a run that was listed.
func (p *Project) TurnTo(l ListedRun) {
	p.StateFile = l.stateFile
	p.config = nil
	p.removed = l.checkout.root == ""
	p.lastRoot = l.checkout.lastRoot
	if p.removed {
		p.Close()
		p.Store = l.checkout.open()
	} else {
		p.MoveTo(l.checkout.root)
	}
}

// Refind turns to a run again, which may have been archived or pruned since it
// was loaded.
func (p *Project) Refind(r *state.Run) error {
	if now, err := p.Store.Peek(p.StateFile); err == nil && now.Key() == r.Key() && (p.removed || vcs.Has(p.Root, p.Backend)) {
		return nil
	}
	root, _, err := vcs.Locate(p.Dir)
	if err != nil {
		return err
	}
	p.MoveTo(root)
	p.Run = r.Slug
	return p.turnToRun(r.ID)
}

// Adopt makes a checkout the home of the past run that the project was turned to.
func (p *Project) Adopt(root string) {
	p.TurnTo(ListedRun{checkout: checkout{root: root}, stateFile: store.StateFile})
}

// Unfinished lists the runs of other checkouts that have not ended, the latest first.
func (p *Project) Unfinished() []ListedRun {
	others := slices.DeleteFunc(p.checkouts(), func(c checkout) bool { return c.root == "" || c.root == p.Root })
	return slices.DeleteFunc(listRuns(others, false), ListedRun.HasEnded)
}

// OpenStore returns the store that holds the run. The caller closes it.
func (l ListedRun) OpenStore() *store.Store { return l.checkout.open() }
