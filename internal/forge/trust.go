package forge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"apnea/internal/text"
)

// trust decides whose words may reach an agent.
type trust struct {
	service service
	host    string
	// named holds the global configuration's entries: NAME or HOST/NAME.
	named []string
	known map[user]access
	// ignored says, for each person whose comment was left out, why.
	ignored map[string]string
}

func newTrust(s service, host string, named []string) *trust {
	return &trust{service: s, host: host, named: named, known: map[user]access{}, ignored: map[string]string{}}
}

// accessOf counts a named user as one who may write, and no other bot.
func (t *trust) accessOf(ctx context.Context, u user) (access, error) {
	isNamed := slices.ContainsFunc(t.named, func(entry string) bool {
		return strings.EqualFold(strings.TrimPrefix(entry, "@"), u.name) || strings.EqualFold(entry, t.host+"/"+u.name)
	})
	switch {
	case u.name == "":
		return readAccess, nil
	case isNamed:
		return writeAccess, nil
	case u.bot:
		return readAccess, nil
	}
	if known, found := t.known[u]; found {
		return known, nil
	}
	found, err := t.service.access(ctx, u)
	if err == nil {
		t.known[u] = found
	}
	return found, err
}

// filter returns the comments of trusted people, and notes who wrote the others.
func (t *trust) filter(ctx context.Context, comments []comment) ([]comment, error) {
	var trusted []comment
	for _, c := range comments {
		found, err := t.accessOf(ctx, c.author)
		switch {
		case err != nil:
			return nil, err
		case found == writeAccess:
			trusted = append(trusted, c)
		case c.author.bot:
			t.ignored[c.author.name] = "a bot"
		case found == unknownAccess:
			t.ignored[c.author.name] = "access unknown"
		default:
			t.ignored[c.author.name] = "no write access"
		}
	}
	return trusted, nil
}

// report names those who were ignored, or is "".
func (t *trust) report() string {
	var people []string
	for _, name := range slices.Sorted(maps.Keys(t.ignored)) {
		people = append(people, fmt.Sprintf("%s (%s)", text.Line(name, 60), t.ignored[name]))
	}
	if len(people) == 0 {
		return ""
	}
	return "ignored the comments of " + text.List(people) + "; to trust someone, add the name to trusted_commenters in the global configuration"
}
