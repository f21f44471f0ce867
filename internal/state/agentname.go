package state

import "strings"

// SplitAgentName reads HARNESS[:MODEL][@PROVIDER], where the harness is a preset or a
// profile. A model with an @ in its name needs one more at the end.
func SplitAgentName(name string) (harness, model, provider string) {
	if at := strings.LastIndex(name, "@"); at >= 0 {
		provider = name[at+1:]
		name = name[:at]
	}
	harness, model, _ = strings.Cut(name, ":")
	return harness, model, provider
}
