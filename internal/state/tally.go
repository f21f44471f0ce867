package state

// RoleUsage is what one role's agents consumed, in how many calls.
type RoleUsage struct {
	Role  Role `json:"role"`
	Calls int  `json:"calls"`
	Usage
}

// UsageByRole adds up a run's history. It lists the roles that were called, and is
// never nil.
func UsageByRole(events []Event) []RoleUsage {
	tally := []RoleUsage{}
	for _, role := range Workers() {
		sum := RoleUsage{Role: role}
		for _, e := range events {
			if e.Kind.Role() != role {
				continue
			}
			sum.Usage = sum.Plus(e.Usage)
			if e.Type == EventDispatched {
				sum.Calls++
			}
		}
		if sum.Calls > 0 {
			tally = append(tally, sum)
		}
	}
	return tally
}
