package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// server is a child process that serves HTTP on loopback.
type server struct {
	cmd     *exec.Cmd
	address string
	logged  chan struct{}
}

// startServer waits for the child to print its URL. The child sees none of the shell's WEIR_ settings.
func startServer(program, command string, settings ...string) (*server, error) {
	s := &server{cmd: exec.Command(program, command), logged: make(chan struct{})}
	s.cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WEIR_") }), settings...)
	// Ctrl-C reaches the benchmark alone, since a second signal would cut a node's shutdown short.
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	log, err := s.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go s.showTrouble(log)

	line, _ := bufio.NewReader(output).ReadString('\n')
	if _, s.address, _ = strings.Cut(strings.TrimSpace(line), "http://"); s.address == "" {
		return nil, errors.Join(fmt.Errorf("%s %s did not start", program, command), s.stop())
	}
	return s, nil
}

func (s *server) showTrouble(log io.Reader) {
	defer close(s.logged)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if line := lines.Text(); !strings.Contains(line, `"level":"INFO"`) {
			fmt.Fprintln(os.Stderr, line)
		}
	}
}

func (s *server) pid() int { return s.cmd.Process.Pid }

func (s *server) stop() error {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // If it has ended, Wait says how.
	<-s.logged
	return s.cmd.Wait()
}
