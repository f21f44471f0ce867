package job

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"path"
	"slices"

	"apnea/internal/disk"
	"apnea/internal/ladder/files"
	"apnea/internal/text"
)

// repeatSetup installs what a patch added. An install can run code of the climber's,
// so its own install scripts are left out, and the tests are put in again afterwards.
func (j *activeJob) repeatSetup(ctx context.Context, touched []string, log io.Writer) (failure string, err error) {
	if j.Task.Setup == "" {
		return "", nil
	}
	root, err := disk.Open(j.pathOf(workFolder))
	if err != nil {
		return "", err
	}
	defer root.Close()
	originals := map[string][]byte{}
	toRestore := slices.Clone(touched)
	err = j.archiveFolder(startFolder)(func(f files.File) (err error) {
		if j.Grading.IsByTest() {
			toRestore = append(toRestore, f.Name)
		}
		if path.Base(f.Name) == nodeManifest {
			originals[f.Name], err = io.ReadAll(f.Body)
		}
		return err
	})
	var patched []files.File
	for _, name := range touched {
		if path.Base(name) != nodeManifest {
			continue
		}
		manifest, _ := root.Read(name) // One that cannot be read has no scripts.
		if tamed, differs := withInstallScriptsOf(originals[name], manifest); differs {
			patched = append(patched, files.Bytes(name, string(manifest)))
			err = cmp.Or(err, files.Place(root, files.Bytes(name, tamed)))
		}
	}
	if err != nil {
		return "", err
	}
	failure, err = j.runSetup(ctx, "setup, again for the changed dependencies", log)
	if failure != "" || err != nil {
		return failure, err
	}
	if err := files.Of(patched...).CopyTo(j.pathOf(workFolder)); err != nil {
		return "", err
	}
	_, err = j.restoreTests(toRestore)
	return "", err
}

const nodeManifest = "package.json"

// withInstallScriptsOf gives a package.json the scripts of another, if they differ.
// All are replaced, since one that an install runs may call any other.
func withInstallScriptsOf(original, manifest []byte) (tamed string, differs bool) {
	var before, after struct{ Scripts map[string]string }
	var members map[string]json.RawMessage
	// What is not valid has no scripts that an installer would run.
	_ = json.Unmarshal([]byte(text.Decode(original)), &before)
	_ = json.Unmarshal([]byte(text.Decode(manifest)), &after)
	_ = json.Unmarshal([]byte(text.Decode(manifest)), &members)
	if members == nil || maps.Equal(before.Scripts, after.Scripts) {
		return "", false
	}
	delete(members, "scripts")
	if before.Scripts != nil {
		members["scripts"] = json.RawMessage(files.Pretty(before.Scripts))
	}
	return files.Pretty(members), true
}
