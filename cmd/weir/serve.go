package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/signal"
	"syscall"
	"time"

	"github.com/weir/weir/cmd/weir/node"
	"github.com/weir/weir/internal/ops/localstack"
	"github.com/weir/weir/static"
)

type serveCmd struct{}

func (serveCmd) Run(ctx context.Context, s *settings) error {
	return runNode(ctx, s, localstack.Start, func(n *node.Node, base string) error {
		if err := n.Policy.UpdateBuiltIn(ctx, time.Now()); err != nil {
			return fmt.Errorf("install the built-in prices: %w", err)
		}
		return announce(ctx, s, n, base)
	})
}

// readyFunc is called, with the node's base URL, just before the node takes its first request.
type readyFunc func(n *node.Node, base string) error

// runNode serves until ctx ends.
func runNode(ctx context.Context, s *settings, open stackOpener, ready readyFunc) (err error) {
	defer node.TuneCollector()()
	// Ctrl-C also ends whatever the log is piped to, and writing to it must not cut the shutdown short.
	signal.Ignore(syscall.SIGPIPE)
	// The port comes first: it is the likeliest thing to be wrong, and the quickest to find out.
	listener, err := net.Listen("tcp", s.listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s is in use; stop what listens there, or set WEIR_LISTEN to another address", s.listen)
	}
	if err != nil {
		return fmt.Errorf("WEIR_LISTEN: %w", err)
	}
	defer listener.Close()

	local := *listener.Addr().(*net.TCPAddr)
	if local.IP.IsUnspecified() {
		local.IP = net.IPv4(127, 0, 0, 1)
	}
	s.LocalURL = "http://" + local.String()

	servers, err := s.usePrivateServers(ctx, open, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, servers.stop()) }()

	n, err := node.Open(ctx, s.Config)
	if err != nil {
		return err
	}
	defer n.Close()
	if err := n.Policy.CheckSecret(ctx); err != nil {
		return err
	}

	background, stopBackground := context.WithCancel(context.Background())
	finished := make(chan error, 1)
	go func() { finished <- n.Run(background) }()
	defer func() {
		stopBackground()
		err = errors.Join(err, <-finished)
	}()

	awaitReady(ctx, n)
	s.Log.Info("serving", "address", listener.Addr().String())
	if err := ready(n, cmp.Or(s.PublicURL, s.LocalURL)); err != nil {
		return err
	}
	return serve(ctx, s, n, listener, servers.failed)
}

// awaitReady spares a normal start its first few 503s. After a slow one, /readyz says what is missing.
func awaitReady(ctx context.Context, n *node.Node) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for n.Upkeep.Ready(ctx) != nil && ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
}

// announce prints to standard output, apart from the log, because the setup link is a secret.
func announce(ctx context.Context, s *settings, n *node.Node, base string) error {
	token, err := n.Accounts.SetupToken(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("Weir is running at %s\n", base)
	if s.private {
		fmt.Printf("Its data is in %s\n", s.dataDir)
	}
	if !static.Has(static.HTMX) {
		fmt.Println("This build lacks htmx, so pages do not refresh themselves. To have it, run make build in a clone.")
	}
	if token != "" {
		fmt.Printf("\nMake the operator account with this one-time link:\n\n    %s/setup?token=%s\n\n", base, token)
	}
	return nil
}
