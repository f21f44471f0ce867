package ladder

import (
	"cmp"
	"context"
	"fmt"

	"apnea/internal/fault"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// NoGroup refuses a group that does not exist.
const NoGroup fault.Code = "no_group"

// Groups is the result of every operation on groups: all that there are now.
type Groups struct {
	reply.Summary `json:"-"`
	Groups        []rules.Group `json:"groups"`
}

// GroupRef names a group.
type GroupRef struct {
	Where
	ID string `json:"id" arg:"GROUP" help:"the group's id"`
}

// GroupSetRequest gives a group its members.
type GroupSetRequest struct {
	GroupRef
	Members []string `json:"members" arg:"CLIMBER" help:"HARNESS[:MODEL][@PROVIDER]"`
	Name    string   `json:"name,omitempty" flag:"name" help:"the group's name (default: its id)"`
}

// GroupSet makes or replaces a group, and so reshapes each ladder that has it.
func (h Host) GroupSet(ctx context.Context, req GroupSetRequest) (Groups, error) {
	members, err := parseClimbers(req.Members)
	if err != nil {
		return Groups{}, err
	}
	s, err := h.findOrCreateStore(ctx, req.Where)
	if err != nil {
		return Groups{}, err
	}
	return s.editAndListGroups(ctx, func(l *ledger.Ledger) error {
		old, _ := l.Groups([]string{req.ID}) // One that cannot be read has no name to keep.
		return l.SaveGroup(rules.Group{ID: req.ID, Name: cmp.Or(req.Name, old[req.ID].Name, req.ID), Kind: rules.ComboKind, Members: members})
	})
}

// GroupDelete sets a group aside.
func (h Host) GroupDelete(ctx context.Context, ref GroupRef) (Groups, error) {
	s, err := h.findStore(ctx, ref.Where)
	if err != nil {
		return Groups{}, err
	}
	return s.editAndListGroups(ctx, func(l *ledger.Ledger) error {
		found, err := l.DeleteGroup(ref.ID)
		if err == nil && !found {
			return fault.New(NoGroup, "there is no group %q", ref.ID).Try(s.commandLine("group", "list"))
		}
		return err
	})
}

// GroupList returns every group.
func (h Host) GroupList(ctx context.Context, where Where) (Groups, error) {
	s, err := h.findStore(ctx, where)
	if err != nil {
		return Groups{}, err
	}
	if s.isMissing() {
		return Groups{Summary: plainSummary("0 groups", "", nil), Groups: []rules.Group{}}, nil
	}
	return s.editAndListGroups(ctx, func(*ledger.Ledger) error { return nil })
}

func (s *store) editAndListGroups(ctx context.Context, edit func(*ledger.Ledger) error) (result Groups, err error) {
	err = s.withLedger(ctx, func(l *ledger.Ledger) (err error) {
		if err := edit(l); err != nil {
			return err
		}
		result.Groups, err = l.AllGroups()
		return err
	})
	var lines []string
	for _, group := range result.Groups {
		labels := make([]string, len(group.Members))
		for i, member := range group.Members {
			labels[i] = member.String()
		}
		lines = append(lines, fmt.Sprintf("%s: %s", group.ID, text.List(labels)))
	}
	result.Summary = plainSummary(text.Count(len(result.Groups), "group"), "", nil, lines...)
	return result, err
}
