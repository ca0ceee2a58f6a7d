// Package filetest reads all the files under a folder, for tests of what a broker leaves on its disk.
package filetest

import (
	"io/fs"
	"os"
	"strings"
	"testing"
)

// Contents returns what each file under dir holds, by its path from there. Nothing may be writing to dir.
func Contents(t testing.TB, dir string) map[string]string {
	t.Helper()
	root, files := os.DirFS(dir), map[string]string{}
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(root, path)
		files[path] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// Holding returns the files under dir in which text occurs.
func Holding(t testing.TB, dir, text string) (paths []string) {
	t.Helper()
	for path, content := range Contents(t, dir) {
		if strings.Contains(content, text) {
			paths = append(paths, path)
		}
	}
	return paths
}
