package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/engine/capacity"
	"github.com/weir/weir/internal/hosting"
	"github.com/weir/weir/internal/hosting/hostings"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/wire"
)

const (
	maxErrorReply = 1 << 20
	// smallBody is a size that is not worth letting go of.
	smallBody = 16 << 10

	eventStream       = "text/event-stream"
	credentialRefused = "The provider did not accept Weir's credential for this call."
)

var (
	errTooLarge = errors.New("the reply is too large")
	// errHungUp is the time-out of a request that the provider had been sent whole, and so may be at work on.
	errHungUp = fmt.Errorf("the provider had the request, and stayed silent: %w", context.DeadlineExceeded)
)

// target is where one attempt goes.
type target struct {
	provider   *domain.Provider
	credential *domain.Credential
	upstream   string
}

// exchange is one request to a provider, and its reply.
type exchange struct {
	*http.Response
	protocol wire.Protocol
	secret   secret
	sentAt   time.Time
	// tokenDropped is set when the provider refused a token, which its hosting has then forgotten.
	tokenDropped bool
	// isSent is set once the whole request has been written.
	isSent atomic.Bool

	// decoded is the body without its content encoding, once it is being read.
	decoded io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	// silence ends the exchange when the provider says nothing for its patience.
	silence  *time.Timer
	patience time.Duration
}

// message is what an exchange sends.
type message struct {
	method   string
	route    *wire.Route
	isStream bool
	// header and query are the caller's.
	header http.Header
	query  string
	// body is JSON, unless it has a formType. upload, if it is set, is sent in its place.
	body     []byte
	formType string
	upload   *Body
}

// send makes a call. It returns when the reply's headers have come. The exchange must then be closed.
func (g *Gateway) send(ctx context.Context, to target, request *Request, body []byte) (*exchange, error) {
	return g.sendMessage(ctx, to, &message{
		method: http.MethodPost, route: &request.Body.Route, isStream: request.Body.Stream,
		header: request.Header, query: request.Query, body: body, formType: request.Body.FormType(),
	})
}

func (g *Gateway) sendMessage(ctx context.Context, to target, m *message) (*exchange, error) {
	e, err := g.sendOnce(ctx, to, m)
	if err != nil || !e.tokenDropped || m.upload != nil && !m.upload.canRepeat() {
		return e, err
	}
	// A token may be revoked before its time. Only a new one that is refused too tells against the credential.
	e.close()
	return g.sendOnce(ctx, to, m)
}

func (g *Gateway) sendOnce(ctx context.Context, to target, m *message) (*exchange, error) {
	e := &exchange{
		protocol: m.route.Protocol, sentAt: time.Now(), patience: time.Duration(*to.provider.TimeoutSeconds) * time.Second,
	}
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	e.silence = time.AfterFunc(e.patience, func() { e.cancel(context.DeadlineExceeded) })

	host := hostings.Named(to.provider.Hosting)
	prepared := hosting.Request{
		Provider: to.provider, Credential: to.credential, Route: m.route, Upstream: to.upstream,
		Stream: m.isStream, Header: upstreamHeader(m.header), Query: m.query, Body: m.body,
	}
	if m.formType != "" {
		prepared.Header.Set("Content-Type", m.formType)
	}
	if err := host.Prepare(e.ctx, &prepared); err != nil {
		e.close()
		return nil, err
	}
	body := prepared.Body
	prepared.Body = nil
	e.secret = secret(prepared.Secret)

	noteSent := func(wrote httptrace.WroteRequestInfo) { e.isSent.Store(wrote.Err == nil) }
	traced := httptrace.WithClientTrace(e.ctx, &httptrace.ClientTrace{WroteRequest: noteSent})
	outgoing, err := http.NewRequestWithContext(traced, m.method, prepared.URL, nil)
	if err != nil {
		e.close()
		return nil, err
	}
	outgoing.Header = prepared.Header

	if m.upload != nil {
		m.upload.attach(outgoing, e)
	} else {
		// A stream keeps its request for as long as it lasts, so the request must let go of its body.
		var kept atomic.Pointer[[]byte]
		kept.Store(&body)
		defer kept.Store(new([]byte))
		outgoing.GetBody = func() (io.ReadCloser, error) { return bodyOf(*kept.Load()), nil }
		outgoing.Body = bodyOf(body)
		outgoing.ContentLength = int64(len(body))
	}

	// The transport alone follows no redirect, which would take the key elsewhere.
	e.Response, err = g.transport.RoundTrip(outgoing) //nolint:bodyclose // close does it.
	if err != nil {
		err = e.explain(err)
		if e.isSent.Load() && errors.Is(context.Cause(e.ctx), context.DeadlineExceeded) {
			err = errHungUp
		}
		e.close()
		return nil, err
	}
	host.Adapt(&prepared, e.Response)
	e.tokenDropped = prepared.TokenDropped
	return e, nil
}

func bodyOf(body []byte) io.ReadCloser {
	if len(body) <= smallBody {
		// The transport sends a plain reader with its headers, in one write.
		return io.NopCloser(bytes.NewReader(body))
	}
	return &readOnce{left: body}
}

// readOnce forgets its bytes once they are read.
type readOnce struct{ left []byte }

func (r *readOnce) Close() error { return nil }

func (r *readOnce) Read(into []byte) (int, error) {
	n := copy(into, r.left)
	r.left = r.left[n:]
	if len(r.left) == 0 {
		r.left = nil
		return n, io.EOF
	}
	return n, nil
}

// explain gives the reason why the exchange was ended, in place of the error that ending it caused.
func (e *exchange) explain(err error) error {
	if err != nil && !errors.Is(err, io.EOF) && e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	return err
}

func (e *exchange) hasType(mediaType string) bool {
	return strings.HasPrefix(e.Header.Get("Content-Type"), mediaType)
}

// Read reads the reply, decoded.
func (e *exchange) Read(into []byte) (int, error) {
	if e.decoded == nil {
		decoded, err := wire.Decoded(e.Header.Get("Content-Encoding"), e.Body)
		if err != nil {
			return 0, e.explain(err)
		}
		e.decoded = decoded
	}

	n, err := e.decoded.Read(into)
	e.silence.Reset(e.patience)
	return n, e.explain(err)
}

// readAll reads a reply that should be small, such as an error.
func (e *exchange) readAll() ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(e, maxErrorReply+1))
	if len(body) > maxErrorReply {
		err = errTooLarge
	}
	return body, err
}

// classify says whose fault the reply's error is, and how long the provider asks to wait.
// That is never longer than until Weir would try the credential again.
func (e *exchange) classify(body []byte) (_ wire.Failure, wait time.Duration) {
	wait = e.protocol.RetryAfter(e.Header, body, time.Now())
	return e.protocol.Classify(e.StatusCode, body), min(wait, capacity.LongestCooldown)
}

// asError is for the log.
func (e *exchange) asError() error { return fmt.Errorf("it answered %d", e.StatusCode) }

func (e *exchange) head() Head {
	return Head{Status: e.StatusCode, Length: -1, header: e.Header, secret: e.secret}
}

// passTo answers with the provider's status and headers, and a body that has been read whole.
func (e *exchange) passTo(client Client, body []byte) {
	body = e.secret.outOf(body, e.StatusCode >= http.StatusBadRequest)
	head := e.head()
	head.Length = len(body)
	client.WriteHead(head)
	client.Write(body)
}

func (e *exchange) close() {
	e.silence.Stop()
	if e.decoded != nil {
		_ = e.decoded.Close() // It has been read as far as it will be.
	}
	if e.Response != nil {
		_ = e.Body.Close()
	}
	e.cancel(nil)
}

// unanswered is for a provider that gave no usable answer. The cause names its address, so only the log sees it.
func unanswered(cause error) error {
	message := "Weir could not reach the provider, or could not read its answer."
	if errors.Is(cause, context.DeadlineExceeded) {
		message = "The provider did not answer in time."
	}
	return errs.New(errs.ProviderError, "%s", message).After(time.Second).Because(cause)
}
