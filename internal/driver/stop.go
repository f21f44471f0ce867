package driver

import (
	"context"
	"time"

	"apnea/internal/store"
)

// untilStoppedNow stands in for the signal of `apnea stop --now`, which would end
// every driver in the process.
func untilStoppedNow(ctx context.Context, home string) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		// The driver's own store is not for sharing.
		s := store.OpenRemoved(home)
		defer s.Close()
		for !s.StopNowAsked() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(200 * time.Millisecond):
			}
		}
		cancel()
	}()
	return ctx, cancel
}
