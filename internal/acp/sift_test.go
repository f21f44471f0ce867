package acp

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMessagesAreSiftedFromOtherOutput(t *testing.T) {
	const message = `{"jsonrpc":"2.0"}` + "\n"
	huge := `{"jsonrpc":"` + strings.Repeat("x", longestMessage) + "\"}\n"
	var messages, rest strings.Builder
	sift(strings.NewReader("Log in {here}\nLoading... "+message+huge+message+"Bye"), &messages, &rest)
	assert.Equal(t, []string{message, message}, slices.Collect(strings.Lines(messages.String())))
	assert.Equal(t, "Log in {here}\nLoading... a message of more than 8 MiB was dropped\nBye", rest.String())
}
