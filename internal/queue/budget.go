package queue

import (
	"sync"

	"apnea/internal/fault"
	"apnea/internal/state"
)

// budget is a night's limits, and what all its runs have used of them.
type budget struct {
	night Night

	mu sync.Mutex
	// spent holds each run's whole usage, by its id.
	spent map[string]state.Usage
}

func newBudget(night Night, rows []Row) *budget {
	b := &budget{night: night, spent: map[string]state.Usage{}}
	for _, row := range rows {
		b.spent[row.goal.RunID] = row.Usage
	}
	return b
}

func (b *budget) note(r *state.Run) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent[r.ID] = r.Spent
}

// admit comes before each turn. Turns that are under way may pass the limit.
func (b *budget) admit(r *state.Run) error {
	b.note(r)
	return b.refusal()
}

func (b *budget) refusal() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var total state.Usage
	for id, now := range b.spent {
		before := b.night.SpentBefore[id]
		total = total.Plus(state.Usage{Tokens: now.Tokens - before.Tokens, Cost: now.Cost - before.Cost, Millis: now.Millis - before.Millis})
	}
	if used, _ := b.night.Options.UsedUp(total); used != "" {
		return fault.New(state.Budget, "the queue has used %s", used)
	}
	return nil
}
