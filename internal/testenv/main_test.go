package testenv

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestSweepRemovesOnlyAbandonedFolders(t *testing.T) {
	t.Parallel()
	parent, now := t.TempDir(), time.Now()
	ages := map[string]time.Duration{"abandoned": time.Hour, "in use": time.Hour, "new": time.Second}
	for name, age := range ages {
		dir := filepath.Join(parent, name)
		must(t, "make a folder", os.Mkdir(dir, 0o700))
		must(t, "date it", os.Chtimes(dir, now, now.Add(-age)))
	}
	lock, err := lockDir(filepath.Join(parent, "in use"))
	must(t, "lock a folder", err)
	defer lock.Close()

	sweep(filepath.Join(parent, "*"), now)
	for name := range ages {
		_, err := os.Stat(filepath.Join(parent, name))
		if gone := err != nil; gone != (name == "abandoned") {
			t.Errorf("folder %q is gone: %t", name, gone)
		}
	}
}
