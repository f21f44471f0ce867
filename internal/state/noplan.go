package state

// takeGoalAsPackage makes a new run one phase, which every project check has to pass.
// Slot(KindPackage) must hold the package by the first save.
func (r *Run) takeGoalAsPackage(res Result) {
	r.takePhases(Result{Outline: []PlannedPhase{{Title: res.Title}}})
	r.acceptPackage(r.Slot(KindPackage), res)
	r.Phase.Package.IsGoal = true
	r.Checks.settle()
	for i := range r.Checks.List {
		r.Checks.List[i].Required = true
	}
}

// MustPass reports whether a check has to pass by the last phase, however it began.
func (c ProjectCheck) MustPass() bool { return c.Source == FromFlag || c.Required }
