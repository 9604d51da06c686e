package gateway

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/wire"
)

// streamChunk is the most that one read takes, and so what one write passes on.
const streamChunk = 16 << 10

// chunks are the buffers of streams. One is taken to read into for as long as its stream lasts, and one for each write.
var chunks = sync.Pool{New: func() any { return new([streamChunk]byte) }}

var (
	errCallerLeft = errors.New("the caller has left")
	// errFailedAtStart ends the reading of a stream that opens with the provider's own error.
	errFailedAtStart = errors.New("the stream began with an error")
)

// stream is a successful reply that comes as events.
type stream struct {
	*call
	reply  *exchange
	events wire.Events
	// isEvents is set when the provider says that it sends events, and atEnd once it has sent its last byte.
	isEvents, atEnd bool

	// isOpen is set once the answer has begun. Until then the call can still move.
	isOpen bool
	// held has the events of the latest read, which go on in one write. It may be in the room of a chunk.
	held []byte
	room *[streamChunk]byte
}

// passStream passes each event on as soon as it is whole.
func (c *call) passStream(reply *exchange) (*failedAttempt, error) {
	c.streams.Inc()
	defer c.streams.Dec()
	s := &stream{call: c, reply: reply, isEvents: reply.hasType(eventStream)}
	s.events.Visit = s.visit
	c.client.StartKeepAlives()
	if c.isCommitted || !s.isEvents {
		s.open()
	}

	err := s.readEvents()
	if errors.Is(err, io.EOF) {
		s.atEnd = true
		s.events.End()
		if s.isEvents && !c.meter.Finished() {
			c.noteFailure(wire.ConnectionFailed)
		}
	}
	if c.booked {
		return nil, s.end(err)
	}
	c.worksUnseen = errors.Is(err, context.DeadlineExceeded) && !c.meter.Failed()
	return c.failOr(func() error { return s.end(err) })
}

func (s *stream) open() {
	s.isOpen = true
	s.commit()
	head := s.reply.head()
	head.IsStream = true
	s.client.WriteHead(head)
}

func (s *stream) hold(event []byte) {
	if s.room == nil {
		s.room = chunks.Get().(*[streamChunk]byte)
		s.held = s.room[:0]
	}
	s.held = append(s.held, event...)
}

// passHeld writes the events that are held, and begins the answer if they are the first.
func (s *stream) passHeld() {
	if s.room == nil {
		return
	}
	if !s.isOpen {
		s.open()
	}
	s.client.Write(s.held)
	chunks.Put(s.room)
	s.held, s.room = nil, nil
}

// hasFailedAtStart reports whether the provider has sent its own error in the place of any output.
func (s *stream) hasFailedAtStart() bool {
	return !s.isOpen && !s.booked && s.meter.Failed() && !s.meter.HasOutput() && s.result.Failure != wire.CallAtFault
}

// readEvents reads the stream, and returns why it ended.
func (s *stream) readEvents() error {
	chunk := chunks.Get().(*[streamChunk]byte)
	defer chunks.Put(chunk)
	for s.client.Flush() {
		n, readErr := s.read(s.reply, chunk[:])
		feedErr := s.events.Feed(chunk[:n])
		if s.hasFailedAtStart() {
			return errFailedAtStart
		}
		s.passHeld()

		if err := errs.First(feedErr, readErr); err != nil {
			return err
		}
		if err := s.awaitMemory(s.reply, s.events.Memory()); err != nil {
			return err
		}
		if !s.booked {
			s.admitted.Progress(s.meter)
		}
	}
	return errCallerLeft
}

// visit meters an event, and reports whether it is passed on.
func (s *stream) visit(raw, data []byte) (passed bool) {
	verdict := s.meter.Event(data)
	s.noteErrorWithin(data)
	if !s.hasFailedAtStart() {
		s.actBeforeCaller(verdict)
	}

	// An event that was cut off would garble the error that follows it.
	isCutOff := s.atEnd && s.isEvents && !s.meter.Finished()
	// A comment before the first event is no reason to stay with this provider. Weir sends keep-alives of its own.
	isEarlyComment := !s.isOpen && len(s.held) == 0 && len(data) == 0
	if verdict == wire.Hide || isCutOff || isEarlyComment {
		return false
	}

	// What has already been read is still metered after a write has failed: the usage may be in it.
	s.hold(s.reply.secret.outOf(raw, s.meter.Failed()))
	return true
}

// actBeforeCaller does what must be done before the caller sees an event, and perhaps makes its next call.
func (s *stream) actBeforeCaller(verdict wire.Verdict) {
	if s.meter.Failed() && s.result.Failure != wire.CallAtFault {
		// It is too late to move this call, but not later ones.
		s.admitted.EndAttempt(s.result)
	}
	s.claimStored()
	s.detach()
	if verdict == wire.Last {
		s.settle(endedNormally)
	}
}

// end books a stream that has ended for the given cause, and finishes its answer.
func (s *stream) end(cause error) error {
	isWhole := errors.Is(cause, io.EOF) || errors.Is(cause, errFailedAtStart)
	s.passHeld()
	if !s.isOpen && isWhole {
		s.open()
	}
	if !isWhole {
		return s.endBroken(cause)
	}

	s.settle(wire.StreamBroke)
	if s.isEvents && !s.meter.Finished() {
		const message = "The provider's stream ended before its answer did."
		s.failStream(wire.StreamError{Code: string(errs.ProviderError), Message: message})
	}
	return nil
}

func (s *stream) endBroken(cause error) error {
	hasCallerLeft := errors.Is(cause, errCallerLeft) || s.callerCtx.Err() != nil
	switch {
	case hasCallerLeft:
		s.settle(wire.CallerLeft)
		return nil
	case s.booked:
		return nil
	case s.worksUnseen && !s.meter.HasOutput():
		s.settle(wire.NoAnswer)
	}

	s.settle(wire.StreamBroke)
	if !s.isOpen {
		return unanswered(cause)
	}
	s.client.Flush()
	return ErrCutOff
}
