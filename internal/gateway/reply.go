package gateway

import (
	"errors"
	"io"

	"github.com/weir/weir/internal/wire"
)

const (
	// A reply up to maxBuffered is read whole before it is passed on. A larger one is passed on as it arrives.
	maxBuffered = 1 << 20
	// maxReply is the size of the most embeddings that one call can ask for, as numbers.
	maxReply = 256 << 20

	replyChunk = 32 << 10
)

// passReply passes on a successful reply that is not a stream. If it is lost, the provider has still done the work.
func (c *call) passReply(reply *exchange) (*failedAttempt, error) {
	body, isWhole, err := c.readStart(reply)
	if err == nil && !isWhole {
		err = c.awaitMemory(reply, maxBuffered+wire.MaxOutline)
	}
	if err != nil {
		c.worksUnseen = true
		return c.failOr(func() error {
			c.settleLikely(wire.StreamBroke)
			return unanswered(err)
		})
	}
	if !isWhole {
		c.commit()
		return nil, c.passLarge(reply, body)
	}

	c.meter.Body(body)
	c.noteErrorWithin(body)
	pass := func() error {
		c.commit()
		c.bookReply()
		c.passWhole(reply, body)
		return nil
	}
	if c.meter.HasOutput() {
		return nil, pass()
	}
	return c.failOr(pass)
}

// readStart reads a reply until it ends or is larger than maxBuffered. It waits for the memory that it needs.
func (c *call) readStart(reply *exchange) (body []byte, isWhole bool, err error) {
	// The byte to spare finds the end.
	size := min(max(reply.ContentLength, 1<<10), maxBuffered) + 1
	for err == nil && len(body) <= maxBuffered {
		if len(body) == cap(body) {
			if err := c.awaitMemory(reply, size); err != nil {
				return nil, false, err
			}
			body = append(make([]byte, 0, size), body...)
			size = min(2*size, maxBuffered+1)
		}

		var n int
		n, err = c.read(reply, body[len(body):cap(body)])
		body = body[:len(body)+n]
	}

	if errors.Is(err, io.EOF) {
		return body, true, nil
	}
	return body, false, err
}

func (c *call) bookReply() {
	c.claimStored()
	c.detach()
	c.settle(endedNormally)
}

// passWhole answers with a reply that has been read whole. If keep-alives have begun a stream, an event must tell it.
func (c *call) passWhole(reply *exchange, body []byte) {
	if begun := c.client.StopKeepAlives(); begun {
		c.failStream(wire.StreamErrorOf(reply.secret.outOf(body, true)))
		return
	}
	reply.passTo(c.client, body)
}

func (c *call) failStream(failure wire.StreamError) {
	c.client.StopKeepAlives()
	c.client.Write(c.request.Body.Route.ErrorEvent(failure))
}

// passLarge passes on a reply from its start, and keeps only its outline. The call is booked before the reply ends.
func (c *call) passLarge(reply *exchange, start []byte) error {
	write := c.client.Write
	if begun := c.client.StopKeepAlives(); begun {
		// This reply cannot continue a stream. It is still read, for its usage.
		c.failStream(wire.StreamErrorOf(nil))
		write = func([]byte) {}
	}
	c.client.WriteHead(reply.head())

	var (
		outline wire.Outline
		err     error
	)
	outline.Add(start)
	unsent, size := start, len(start)
	for chunk := make([]byte, replyChunk); err == nil; {
		unsent = reply.secret.passReady(unsent, write)

		var n int
		n, err = c.read(reply, chunk)
		outline.Add(chunk[:n])
		unsent = append(unsent, chunk[:n]...)
		size += n
		if size > maxReply {
			err = errTooLarge
		}
	}
	if !errors.Is(err, io.EOF) {
		c.settleLikely(wire.StreamBroke)
		return ErrCutOff
	}

	c.meter.Body(outline.Bytes())
	c.noteErrorWithin(outline.Bytes())
	c.bookReply()
	write(reply.secret.outOf(unsent, false))
	return nil
}
