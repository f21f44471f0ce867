package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"apnea/internal/fault"
	"apnea/internal/jsonc"
)

const maxWhole = jsonc.MaxWhole

// Decode reads state.json of version 1 or 2. A refusal names the key.
func Decode(data []byte) (*Run, error) {
	const file = Folder + "/state.json"
	root, err := jsonc.Dialect{}.Read(data)
	if err != nil {
		return nil, fault.New(InvalidState, "%s %v", file, err).With(fault.Details{File: file})
	}
	o := root.Object()
	r := &Run{Origin: decodeOrigin(o)}
	o.Require("slug", "step", "phase_index", "rounds", "vcs")
	r.ID = o.Take("run_id").TextThat("a lower-case UUID", isUUID)
	r.Slug = o.Take("slug").TextThat("a name", func(s string) bool { return s != "" })
	r.Goal = o.Take("goal").Text()
	r.Step = jsonc.OneOf(o.Take("step"), Planning, PlanReview, PhasePackaging, Coding, CodeReview, Committing, Finishing, Done)
	r.Phase.Number = int(o.Take("phase_index").Whole(1, maxWhole))
	r.Plan.Count = nullableCount[int](o.Take("phase_count_hint"))
	r.Rounds = decodeRounds(o)
	r.VCS = jsonc.OneOf(o.Take("vcs"), Git, JJ)
	r.AllowDirty = o.Take("allow_dirty").Bool()
	r.LastError = o.Take("last_error").Nullable().Text()
	r.Turn = decodeTurn(o)
	r.RolePanes = decodeRolePanes(o)
	r.OpenedPanes = decodeAcquired(o)
	r.BriefsRoot = o.Take("package_root").Text()
	r.Pinned = o.Take("reviewer_tree_fingerprint").Nullable().Text()
	r.Phase.Package.Path = ownPath(o, "current_phase_package")
	r.Phase.Review = ownPath(o, "current_code_review")
	r.Rework = jsonc.OneOf(o.Take("required_rework").Nullable(), KindPlan, KindCode, KindPackage)
	if o.Take("phase_package_rework").Bool() {
		r.Rework = cmp.Or(r.Rework, KindPackage)
	}
	r.Commit = decodeIntent(o, r)
	o.RefuseUnread()
	if mistake := root.Mistake(); mistake != nil {
		return nil, fault.New(InvalidState, "%s: %v", file, mistake).With(fault.Details{File: file, Key: mistake.Key})
	}
	return r, nil
}

// nullableCount reads a whole number from 0 up, or nil if it is absent or null.
func nullableCount[N int | int64](v jsonc.Value) *N {
	if !v.Nullable().Present() {
		return nil
	}
	return new(N(v.Whole(0, maxWhole)))
}

func decodeOrigin(o jsonc.Object) Origin {
	o.Require("version")
	version := int(o.Take("version").Whole(1, maxWhole))
	switch {
	case version > 2:
		o.RefuseKey("version", "is newer than this apnea reads: upgrade apnea")
	case version == 1 && o.Peek("pending_commit").Present():
		o.RefuseKey("pending_commit", "does not belong in version 1")
	case version == 2:
		o.Require("pending_commit")
	}
	const floating = "pending_floating_exit"
	if o.Take(floating).Nullable().Present() {
		o.RefuseKey(floating, "names a floating dispatch, which cannot be recovered: abandon the run")
	}
	return Origin{Version1: version == 1, ReworkUnknown: !o.Peek("required_rework").Present()}
}

func decodeRounds(o jsonc.Object) map[string]int {
	rounds := map[string]int{}
	for _, member := range o.Take("rounds").Object().Unread() {
		key := member.Name
		round := int(member.Whole(1, maxWhole))
		if key == "phase-01/"+PlanGate {
			key = PlanGate
		}
		rounds[key] = max(rounds[key], round)
	}
	return rounds
}

func decodeTurn(o jsonc.Object) *Turn {
	stated := o.Peek("pending_delivery").Present()
	turn := &Turn{
		Artifact:   ownPath(o, "pending_artifact"),
		Role:       Role(o.Take("pending_role").Nullable().Text()),
		Delivery:   jsonc.OneOf(o.Take("pending_delivery").Nullable(), ByHand, Interactive),
		Pane:       Pane{ID: o.Take("pending_pane_id").Nullable().Text(), Label: o.Take("pending_pane_label").Nullable().Text()},
		StartedAt:  nullableCount[int64](o.Take("pending_started_at")),
		Deadline:   nullableCount[int64](o.Take("pending_deadline_ms")),
		NudgedAt:   nullableCount[int64](o.Take("pending_nudged_at")),
		FinalGrace: o.Take("pending_final_grace").Bool(),
		Extended:   o.Take("pending_extended").Bool(),
	}
	if turn.Artifact == "" {
		return nil
	}
	if !stated && turn.Pane.ID != "" {
		turn.Delivery = Interactive
	}
	return turn
}

func decodePane(o jsonc.Object) Pane {
	o.Require("pane_id", "label")
	return Pane{ID: o.Take("pane_id").Text(), Label: o.Take("label").Text()}
}

func decodeRolePanes(o jsonc.Object) map[Role]RolePane {
	panes := map[Role]RolePane{}
	for _, member := range o.Take("role_panes").Object().Unread() {
		fields := member.Object()
		pane := RolePane{Pane: decodePane(fields)}
		if fingerprint := fields.Take("profile_fingerprint").Nullable(); fingerprint.Present() {
			pane.Fingerprint = new(fingerprint.Text())
		}
		panes[Role(member.Name)] = pane
	}
	return panes
}

func decodeAcquired(o jsonc.Object) []Pane {
	list := o.Take("acquired_panes")
	if !list.Present() {
		return nil
	}
	panes := []Pane{}
	for _, element := range list.List() {
		panes = append(panes, decodePane(element.Object()))
	}
	return panes
}

func ownPath(o jsonc.Object, key string) string {
	return o.Take(key).Nullable().TextThat("a path inside "+Folder+"/", isOwnPath)
}

func isOwnPath(p string) bool {
	rest, inside := strings.CutPrefix(p, Folder+"/")
	escapes := func(part string) bool { return part == "" || part == "." || part == ".." }
	return inside && !strings.ContainsAny(rest, "\\\x00") && !slices.ContainsFunc(strings.Split(rest, "/"), escapes)
}

func decodeIntent(parent jsonc.Object, r *Run) *Intent {
	o := parent.Take("pending_commit").Nullable().Object()
	if !o.Present() {
		return nil
	}
	filled := func(s string) bool { return s != "" }
	o.Require("backend", "id", "phase_index", "message", "no_remaining_phases", "verify_log")
	c := &Intent{
		ID:        o.Take("id").TextThat("a UUID", func(s string) bool { return isUUID(strings.ToLower(s)) }),
		Phase:     int(o.Take("phase_index").Whole(1, maxWhole)),
		Message:   o.Take("message").TextThat("a commit message", filled),
		Last:      o.Take("no_remaining_phases").Bool(),
		VerifyLog: o.Take("verify_log").TextThat("a path", filled),
		Anchor:    decodeAnchor(o),
	}
	o.RefuseUnread()
	switch {
	case r.Step != Committing:
		parent.RefuseKey("pending_commit", "must be null outside the step committing")
	case c.Phase != r.Phase.Number:
		o.RefuseKey("phase_index", "is not the run's phase")
	case c.Backend != r.VCS:
		o.RefuseKey("backend", "is not the run's vcs")
	case !strings.Contains(c.Message, TrailerLine(c.ID)):
		o.RefuseKey("message", "lacks the "+Trailer+" line of its id")
	}
	return c
}

func decodeAnchor(o jsonc.Object) Anchor {
	a := Anchor{Backend: jsonc.OneOf(o.Take("backend"), Git, JJ)}
	if a.Backend == JJ {
		o.Require("change_id", "content_fingerprint")
		a.Change = o.Take("change_id").TextThat("a jj change id", func(s string) bool { return only(s, "klmnopqrstuvwxyz") })
		a.Fingerprint = o.Take("content_fingerprint").TextThat("a SHA-256 in hex", func(s string) bool { return len(s) == 64 && only(s, hex) })
		return a
	}
	o.Require("branch", "parent_commit", "tree_id")
	a.Branch = o.Take("branch").TextThat("a full branch ref", isBranchRef)
	a.Parent = o.Take("parent_commit").TextThat("a git object id", IsObjectID)
	a.Tree = o.Take("tree_id").TextThat("a git object id", IsObjectID)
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
