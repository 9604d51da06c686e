package testenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// The folder is not under $TMPDIR, which can be too long for a socket's path.
const (
	runParent  = "/tmp"
	runPattern = "weir-test-*"
)

// run is what the tests of one process share. Each part is made on first use.
type run struct {
	dir     string
	servers func() (*servers, error)
	binary  func() (string, error)
	started *servers
}

// active is set by Main: package testing has no way to hand tests a value.
var active *run

// Main runs a package's tests, stops whatever they started, and exits.
func Main(m *testing.M) {
	code, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		code = max(code, 1)
	}
	os.Exit(code)
}

func runTests(m *testing.M) (code int, err error) {
	sweep(filepath.Join(runParent, runPattern), time.Now())
	dir, err := os.MkdirTemp(runParent, runPattern)
	if err != nil {
		return 0, err
	}
	lock, err := lockDir(dir)
	if err != nil {
		return 0, err
	}
	defer lock.Close()

	r := &run{dir: dir}
	r.servers = sync.OnceValues(func() (_ *servers, err error) {
		r.started, err = startServers(filepath.Join(dir, "stack"))
		return r.started, err
	})
	r.binary = sync.OnceValues(func() (string, error) { return buildWeir(dir) })
	active = r

	code = m.Run()
	if r.started != nil {
		err = r.started.stop()
	}
	return code, errors.Join(err, os.RemoveAll(dir))
}

func current(t testing.TB) *run {
	t.Helper()
	if active == nil {
		t.Fatal("testenv: this package needs func TestMain(m *testing.M) { testenv.Main(m) }")
	}
	return active
}

// scratchDir is like t.TempDir, but short enough to hold a socket.
func scratchDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp(current(t).dir, "")
	must(t, "make a folder", err)
	t.Cleanup(func() { must(t, "remove a folder", os.RemoveAll(dir)) })
	return dir
}

// sweep removes the folders of test processes that panicked or were killed.
func sweep(pattern string, now time.Time) {
	dirs, _ := filepath.Glob(pattern)
	for _, dir := range dirs {
		// A new folder may be about to be locked.
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || now.Sub(info.ModTime()) < time.Minute {
			continue
		}
		if lock, err := lockDir(dir); err == nil {
			_ = os.RemoveAll(dir)
			_ = lock.Close()
		}
	}
}

func lockDir(dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
