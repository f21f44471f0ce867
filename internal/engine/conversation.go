package engine

import (
	"path"

	"apnea/internal/artifact"
	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/state"
)

// joinConversation tells a seat which conversation its turn continues, and how much
// that may cost. An agent in a pane has its conversation for as long as it lives.
func (tx *Tx) joinConversation(d *delivery, seat *harness.Seat) {
	r := tx.Run
	seat.Conversations = tx.store.RealPath(path.Join(r.Dir(), "agents", "conversations", string(seat.Role)))
	if d.Mode == state.Headless && d.profile.CanContinue() {
		d.handover.Conversation = r.ConversationFor(d.Admission, d.profile.Name)
		seat.Continues = d.handover.Conversation.ID
		seat.Artifact = tx.store.OutboxPath(seat.Role, d.Artifact)
		seat.CostLeft = r.CostLeft(tx.policy())
	}
}

// keepConversation is called before an attempt is accepted or ended, with its artifact.
func (tx *Tx) keepConversation(status panes.Status, written string) {
	var known []string
	if written != "" {
		known = append(known, artifact.Digest(written))
	}
	tx.Run.KeepConversation(status.Report.Conversation, status.Report.Totals, known...)
}

// promptFor returns what an agent that apnea starts is sent. A prompt that is pasted
// has to be one line, so it only points to the task.
func (tx *Tx) promptFor(d *delivery) string {
	if d.pasted || d.Mode == state.Manual {
		return d.task.Prompt()
	}
	conversation := &d.handover.Conversation
	prompt, given := d.task.WholePrompt(tx.readCited, conversation.Given)
	if conversation.Topic != "" {
		conversation.Given = given
	}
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
