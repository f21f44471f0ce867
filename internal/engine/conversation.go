package engine

import "apnea/internal/state"

// promptFor returns what an agent that apnea starts is sent. A prompt that is pasted
// has to be one line, so it only points to the task.
func (tx *Tx) promptFor(d *delivery) string {
	if d.pasted || d.Mode == state.Manual {
		return d.task.Prompt()
	}
	prompt, _ := d.task.WholePrompt(tx.readCited, nil)
	return prompt
}

// readCited leaves a file that is far too large for a prompt to the agent.
func (tx *Tx) readCited(file string) (content string, readable bool) {
	const largest = 2 << 20
	if info, err := tx.store.Stat(file); err != nil || info.Size() > largest {
		return "", false
	}
	data, err := tx.store.Read(file)
	return string(data), err == nil
}
