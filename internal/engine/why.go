package engine

import (
	"strings"

	"apnea/internal/artifact"
	"apnea/internal/secret"
	"apnea/internal/text"
)

// commitMessage adds a body that says why, unless the caller gave the message.
func (tx *Tx) commitMessage(given string) string {
	message := tx.Run.CommitMessage(given)
	if given != "" {
		return message
	}
	pack, _ := tx.pinnedPackage() // The commit has checked it.
	why := artifact.Why(pack)
	// A goal of one line is its own subject.
	if strings.TrimSuffix(why, ".") == message {
		return message
	}
	return text.Join("\n\n", message, secret.Mask(why, tx.project.Env))
}
