package config

import (
	"strings"

	"apnea/internal/jsonc"
)

// SlugPlaceholder stands for the run's name in a branch's template.
const SlugPlaceholder = "{slug}"

func readBranch(setting jsonc.Value) string {
	template := setting.Text()
	if !strings.Contains(template, SlugPlaceholder) || strings.ContainsAny(strings.ReplaceAll(template, SlugPlaceholder, ""), "{}") {
		setting.Refuse("must be a name with %[1]s in it and no other placeholder, such as feat/%[1]s", SlugPlaceholder)
	}
	return template
}
