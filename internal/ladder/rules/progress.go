package rules

// Progress is what has been decided on one ladder, by the gate and by people.
// It also remembers climbers and rungs that are no longer on the ladder.
type Progress struct {
	Climbers []*Track `json:"climbers"`
	// AllRungs lets climbers go on past a wall.
	AllRungs bool `json:"all_rungs,omitempty"`
	// LostCost is what attempts cost that gave no run.
	LostCost float64 `json:"lost_cost_usd,omitempty"`
}

// Track is one climber's part of the progress.
type Track struct {
	Climber
	Held     bool `json:"held,omitempty"`
	Focused  bool `json:"focused,omitempty"`
	Priority int  `json:"priority,omitempty"`
	// Blocked is why the climber cannot be run, which is not the model's fault.
	Blocked  string     `json:"blocked,omitempty"`
	Verdicts []*Verdict `json:"verdicts,omitempty"`
}

// Verdict is the gate's answer at the moment when it first had one.
type Verdict struct {
	Rung string `json:"rung"`
	Pin
	Outcome Outcome `json:"outcome"`
	// Override is a person's answer, which wins.
	Override Outcome `json:"override,omitempty"`
}

// Track returns a climber's track, and starts one if need be.
func (p *Progress) Track(c Climber) *Track {
	for _, track := range p.Climbers {
		if track.Climber == c {
			return track
		}
	}
	p.Climbers = append(p.Climbers, &Track{Climber: c})
	return p.Climbers[len(p.Climbers)-1]
}

func (t *Track) findVerdict(r Rung) *Verdict {
	for _, v := range t.Verdicts {
		if v.Rung == r.ID && v.Pin == r.Pin {
			return v
		}
	}
	return nil
}
