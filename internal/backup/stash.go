package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"apnea/internal/text"
	"apnea/internal/vcs"
)

// readStash notes which entries of git's stash are the user's: all but those that
// earlier work has left there.
func (k *Keeper) readStash(ctx context.Context) error {
	present, err := k.repo.Stashes(ctx)
	k.inventory.Stashes = slices.DeleteFunc(slices.Clone(present), func(s vcs.Stash) bool { return slices.Contains(k.inventory.StashedByWork, s.ID) })
	return err
}

// restoreStash puts back the user's entries that work has popped or dropped. A
// `git stash` with nothing to stash, followed by `git stash pop`, does that.
func (k *Keeper) restoreStash(ctx context.Context, work Work, listener Listener) error {
	present, err := k.repo.Stashes(ctx)
	if err != nil {
		return err
	}
	k.inventory.StashedByWork = nil
	for _, s := range present {
		if !slices.Contains(k.inventory.Stashes, s) {
			k.inventory.StashedByWork = append(k.inventory.StashedByWork, s.ID)
		}
	}
	for _, s := range k.inventory.Stashes {
		if slices.ContainsFunc(present, func(other vcs.Stash) bool { return other.ID == s.ID }) {
			continue
		}
		if err := k.restoreStashEntry(ctx, work, s, listener); err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) restoreStashEntry(ctx context.Context, work Work, s vcs.Stash, listener Listener) error {
	what := fmt.Sprintf("your stash %q left the stash while %s ran", s.Message, work.Who)
	whole, mixed, err := k.repo.AppliedFrom(ctx, s)
	if errors.Is(err, vcs.ErrUnknownTree) {
		listener.Tell(Notice{Text: what + ", and git has pruned it", Unsettled: true})
		return nil
	}
	if err != nil {
		return err
	}
	applied := slices.Sorted(slices.Values(slices.Concat(whole, mixed)))
	switch {
	case len(applied) > 0:
		if err := listener.Claim(whole, mixed); err != nil {
			return err
		}
		listener.Tell(Notice{Text: what + ", and is back; its changes are in the tree too, and count as yours: " + text.List(applied)})
	case work.SharesStash:
		command := text.Command("git", "-C", k.root, "stash", "store", "-m", s.Message, s.ID)
		listener.Tell(Notice{Text: what + "; if that was not you, `" + command + "` restores it", Unsettled: true})
		return nil
	default:
		listener.Tell(Notice{Text: what + ", and is back"})
	}
	return k.repo.StoreStash(ctx, s)
}
