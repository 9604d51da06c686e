package testenv

import (
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// Link is a connection to a server that a test can break. Give its URL to the
// code under test; the Env's own clients bypass it. It is safe for concurrent use.
type Link struct {
	URL string

	t              testing.TB
	socket, server string
	workers        sync.WaitGroup

	mu       sync.Mutex
	listener net.Listener // nil while cut
	dropping bool
	pipes    map[*pipe]struct{}
}

// pipe is one client's connection and its counterpart to the server.
type pipe struct {
	client, server net.Conn
	lostReply      bool
}

func (p *pipe) close() {
	_ = p.client.Close()
	_ = p.server.Close()
}

// PostgresLink returns a new link to the test's database.
func (e *Env) PostgresLink(t testing.TB) *Link {
	t.Helper()
	address, err := url.Parse(e.DatabaseURL)
	must(t, "read the database URL", err)
	query, dir := address.Query(), scratchDir(t)
	name := ".s.PGSQL." + query.Get("port")
	server := filepath.Join(query.Get("host"), name)
	query.Set("host", dir)
	address.RawQuery = query.Encode()
	return newLink(t, address.String(), filepath.Join(dir, name), server)
}

// RedisLink returns a new link to the test's Redis.
func (e *Env) RedisLink(t testing.TB) *Link {
	t.Helper()
	address, err := url.Parse(e.RedisURL)
	must(t, "read the Redis URL", err)
	socket := filepath.Join(scratchDir(t), "redis.sock")
	return newLink(t, "unix://"+socket, socket, address.Path)
}

func newLink(t testing.TB, address, socket, server string) *Link {
	t.Helper()
	l := &Link{URL: address, t: t, socket: socket, server: server, pipes: map[*pipe]struct{}{}}
	l.Mend()
	t.Cleanup(func() {
		l.Cut()
		l.workers.Wait()
	})
	return l
}

// Cut closes every connection and refuses new ones until Mend.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listener != nil {
		_ = l.listener.Close()
		l.listener = nil
	}
	for p := range l.pipes {
		p.close()
	}
}

// DropReplies lets requests reach the server and loses its replies until Mend.
// A handshake or a PREPARE needs its reply, so make a like request first.
func (l *Link) DropReplies() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dropping = true
}

// Mend makes the link whole. It closes the connections that lost a reply,
// whose clients would otherwise take the next reply for that one.
func (l *Link) Mend() {
	l.t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dropping = false
	for p := range l.pipes {
		if p.lostReply {
			p.close()
		}
	}
	if l.listener != nil {
		return
	}
	_ = os.Remove(l.socket)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: l.socket})
	must(l.t, "open a link", err)
	listener.SetUnlinkOnClose(false) // so that a cut link says "connection refused"
	l.listener = listener
	l.workers.Go(func() { l.accept(listener) })
}

func (l *Link) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("unix", l.server)
		if err != nil {
			_ = client.Close()
			continue
		}
		l.connect(listener, &pipe{client: client, server: server})
	}
}

func (l *Link) connect(listener net.Listener, p *pipe) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listener != listener { // cut since it was accepted
		p.close()
		return
	}
	l.pipes[p] = struct{}{}
	l.workers.Go(func() { l.carry(p, p.server, p.client) })
	l.workers.Go(func() { l.carry(p, replyWriter{l, p}, p.server) })
}

func (l *Link) carry(p *pipe, to io.Writer, from io.Reader) {
	_, _ = io.Copy(to, from)
	p.close()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.pipes, p)
}

// replyWriter passes replies to the client unless the link is dropping them.
type replyWriter struct {
	link *Link
	pipe *pipe
}

func (w replyWriter) Write(reply []byte) (int, error) {
	w.link.mu.Lock()
	lost := w.link.dropping
	w.pipe.lostReply = w.pipe.lostReply || lost
	w.link.mu.Unlock()
	if lost {
		return len(reply), nil
	}
	return w.pipe.client.Write(reply)
}
