package state

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"apnea/internal/fault"
)

// Decode reads state.json of version 1 or 2. A refusal names the key.
func Decode(data []byte) (*Run, error) {
	var err error
	o := object{err: &err}
	if cause := json.Unmarshal(data, &o.fields); cause != nil {
		return nil, fault.New(InvalidState, "%s/state.json is not a JSON object: %v", Folder, cause).
			With(fault.Details{File: Folder + "/state.json"})
	}
	r := &Run{Origin: decodeOrigin(o)}
	o.require("slug", "step", "phase_index", "rounds", "vcs")
	r.ID = o.checked("run_id", notNull, "a lower-case UUID", isUUID)
	r.Slug = o.checked("slug", notNull, "a name", func(s string) bool { return s != "" })
	r.Goal = o.text("goal", notNull)
	r.Step = oneOf(o, "step", notNull, Planning, PlanReview, PhasePackaging, Coding, CodeReview, Committing, Finishing, Done)
	r.Phase = orZero(whole[int](o, "phase_index", notNull, 1))
	r.PhaseCount = whole[int](o, "phase_count_hint", nullable, 0)
	r.Rounds = decodeRounds(o)
	r.VCS = oneOf(o, "vcs", notNull, Git, JJ)
	r.AllowDirty = o.flag("allow_dirty")
	r.LastError = o.text("last_error", nullable)
	r.Pending = decodePending(o)
	r.RolePanes, r.Acquired = decodeRolePanes(o), decodeAcquired(o)
	r.PackageRoot = o.text("package_root", notNull)
	r.Pinned = o.text("reviewer_tree_fingerprint", nullable)
	r.Package, r.Review = ownPath(o, "current_phase_package"), ownPath(o, "current_code_review")
	r.Rework = oneOf(o, "required_rework", nullable, KindPlan, KindCode, KindPackage)
	if o.flag("phase_package_rework") {
		r.Rework = cmp.Or(r.Rework, KindPackage)
	}
	r.Commit = decodeIntent(o, r)
	o.finish()
	if err != nil {
		return nil, err
	}
	return r, nil
}

func decodeOrigin(o object) Origin {
	o.require("version")
	version := orZero(whole[int](o, "version", notNull, 1))
	switch {
	case version > 2:
		o.refuse("version", "is newer than this apnea reads: upgrade apnea")
	case version == 1 && o.has("pending_commit"):
		o.refuse("pending_commit", "does not belong in version 1")
	case version == 2:
		o.require("pending_commit")
	}
	const floating = "pending_floating_exit"
	if o.has(floating) && !o.null(floating) {
		o.refuse(floating, "names a floating dispatch, which cannot be recovered: abandon the run")
	}
	delete(o.fields, floating)
	return Origin{Version1: version == 1, ReworkUnknown: !o.has("required_rework")}
}

func decodeRounds(o object) map[string]int {
	rounds := map[string]int{}
	child, _ := o.child("rounds", notNull)
	for _, key := range child.keys() {
		round := orZero(whole[int](child, key, notNull, 1))
		if key == "phase-01/"+PlanGate {
			key = PlanGate
		}
		rounds[key] = max(rounds[key], round)
	}
	return rounds
}

func decodePending(o object) *Dispatch {
	stated := o.has("pending_delivery")
	d := &Dispatch{
		Artifact:   ownPath(o, "pending_artifact"),
		Role:       Role(o.text("pending_role", nullable)),
		Delivery:   oneOf(o, "pending_delivery", nullable, ByHand, Interactive),
		Pane:       Pane{ID: o.text("pending_pane_id", nullable), Label: o.text("pending_pane_label", nullable)},
		StartedAt:  whole[int64](o, "pending_started_at", nullable, 0),
		Deadline:   whole[int64](o, "pending_deadline_ms", nullable, 0),
		NudgedAt:   whole[int64](o, "pending_nudged_at", nullable, 0),
		FinalGrace: o.flag("pending_final_grace"),
		Extended:   o.flag("pending_extended"),
	}
	if d.Artifact == "" {
		return nil
	}
	if !stated && d.Pane.ID != "" {
		d.Delivery = Interactive
	}
	return d
}

func decodePane(o object) Pane {
	o.require("pane_id", "label")
	return Pane{ID: o.text("pane_id", notNull), Label: o.text("label", notNull)}
}

func decodeRolePanes(o object) map[Role]RolePane {
	panes := map[Role]RolePane{}
	roles, _ := o.child("role_panes", notNull)
	for _, role := range roles.keys() {
		pane, _ := roles.child(role, notNull)
		panes[Role(role)] = RolePane{decodePane(pane), take[string](pane, "profile_fingerprint", "a string", nullable)}
	}
	return panes
}

func decodeAcquired(o object) []Pane {
	items := take[[]map[string]json.RawMessage](o, "acquired_panes", "a list of panes", notNull)
	if items == nil {
		return nil
	}
	panes := []Pane{}
	for _, fields := range *items {
		panes = append(panes, decodePane(object{prefix: "acquired_panes.", fields: fields, err: o.err}))
	}
	return panes
}

func ownPath(o object, key string) string {
	return o.checked(key, nullable, "a path inside "+Folder+"/", isOwnPath)
}

func isOwnPath(p string) bool {
	rest, inside := strings.CutPrefix(p, Folder+"/")
	escapes := func(part string) bool { return part == "" || part == "." || part == ".." }
	return inside && !strings.ContainsAny(rest, "\\\x00") && !slices.ContainsFunc(strings.Split(rest, "/"), escapes)
}

func decodeIntent(parent object, r *Run) *Intent {
	o, pending := parent.child("pending_commit", nullable)
	if !pending {
		return nil
	}
	filled := func(s string) bool { return s != "" }
	o.require("backend", "id", "phase_index", "message", "no_remaining_phases", "verify_log")
	c := &Intent{
		ID:        o.checked("id", notNull, "a UUID", func(s string) bool { return isUUID(strings.ToLower(s)) }),
		Phase:     orZero(whole[int](o, "phase_index", notNull, 1)),
		Message:   o.checked("message", notNull, "a commit message", filled),
		Last:      o.flag("no_remaining_phases"),
		VerifyLog: o.checked("verify_log", notNull, "a path", filled),
		Anchor:    decodeAnchor(o),
	}
	o.finish()
	switch {
	case r.Step != Committing:
		parent.refuse("pending_commit", "must be null outside the step committing")
	case c.Phase != r.Phase:
		o.refuse("phase_index", "is not the run's phase")
	case c.Backend != r.VCS:
		o.refuse("backend", "is not the run's vcs")
	case !strings.Contains(c.Message, TrailerLine(c.ID)):
		o.refuse("message", "lacks the "+Trailer+" line of its id")
	}
	return c
}

func decodeAnchor(o object) Anchor {
	a := Anchor{Backend: oneOf(o, "backend", notNull, Git, JJ)}
	if a.Backend == JJ {
		o.require("change_id", "content_fingerprint")
		a.Change = o.checked("change_id", notNull, "a jj change id", func(s string) bool { return only(s, "klmnopqrstuvwxyz") })
		a.Fingerprint = o.checked("content_fingerprint", notNull, "a SHA-256 in hex", func(s string) bool { return len(s) == 64 && only(s, hex) })
		return a
	}
	o.require("branch", "parent_commit", "tree_id")
	a.Branch = o.checked("branch", notNull, "a full branch ref", isBranchRef)
	a.Parent = o.checked("parent_commit", notNull, "a git object id", IsObjectID)
	a.Tree = o.checked("tree_id", notNull, "a git object id", IsObjectID)
	return a
}

const hex = "0123456789abcdef"

func only(s, alphabet string) bool { return s != "" && strings.Trim(s, alphabet) == "" }

// IsObjectID reports whether s is a whole git object id, of SHA-1 or SHA-256.
func IsObjectID(s string) bool { return (len(s) == 40 || len(s) == 64) && only(s, hex) }

func isUUID(s string) bool {
	return slices.EqualFunc(strings.Split(s, "-"), []int{8, 4, 4, 4, 12},
		func(part string, length int) bool { return len(part) == length && only(part, hex) })
}

func isBranchRef(ref string) bool {
	return strings.HasPrefix(ref, "refs/heads/") && plumbing.ReferenceName(ref).Validate() == nil
}
