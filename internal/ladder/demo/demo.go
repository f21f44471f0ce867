// Package demo holds three small cases, and scripts that stand in for climbers.
package demo

import (
	"embed"
	"io/fs"
)

//go:embed files
var content embed.FS

// Files has a store under store/, the script climber.sh, and the attempts that
// it hands in under answers/.
func Files() fs.FS {
	files, _ := fs.Sub(content, "files") // The name is a valid path.
	return files
}

// Cases lists the cases, easiest first.
func Cases() []string { return []string{"initials", "median", "roman"} }

// Climbers lists the models that climber.sh knows.
func Climbers() []string { return []string{"expert", "journeyman", "novice", "cheat"} }
