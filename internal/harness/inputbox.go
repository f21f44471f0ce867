package harness

// Each of these matches the end of a screen, without its padding, on which a client's input box has the
// keyboard. A dialog takes the box's place, and so none of them matches it.
var (
	// A prompt sign between two rules, and a status line or a few.
	claudeBox = pattern(`─.*\n❯(.*(?:\n  .*)*)\n─{10}.*(?:\n[^❯\n]*){0,8}\z`)
	// A prompt sign with no number after it, which would make it a menu's pointer.
	codexBox = pattern(`^›((?: \D.*)?(?:\n  .*)*)(?:\n[^›\n]*){1,4}\z`)
	// The sign is * in yolo mode. In shell mode it is !, and a prompt would be run.
	geminiBox = pattern(`^[│ ]+[>*] (.*(?:\n[│ ]  .*)*)(?:\n[^│\n]*){1,4}\z`)
	// Two rules, and a status line or a few. Only a dialog indents what is between them.
	piBox = pattern(`─.*\n((?:[^─\s].*\n)*)─{10}.*(?:\n[^─\n]*){1,5}\z`)
	// A bar down the left, and a half-height rule below.
	opencodeBox = pattern(`((?:^ *┃.*\n)+) *╹▀.*(?:\n.*){0,6}\z`)
)
