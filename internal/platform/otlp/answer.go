package otlp

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

const maxAnswer = 64 << 10

// passingError is a failure after which another try may succeed.
type passingError struct {
	error
	retryAfter time.Duration
}

// rejectedError is OTLP's partial success, which must not be tried again.
type rejectedError struct {
	spans  uint64
	reason []byte
}

func (e rejectedError) Error() string {
	return fmt.Sprintf("the collector rejected %d of the spans: %.200q", e.spans, e.reason)
}

// Taken says how many spans of a batch the collector has, given the error of its upload.
func Taken(batch int, err error) int {
	if rejected, isPartial := errors.AsType[rejectedError](err); isPartial {
		return batch - int(min(rejected.spans, uint64(batch)))
	}
	if err != nil {
		return 0
	}
	return batch
}

func errorOf(answer *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(answer.Body, maxAnswer)) // Without it, the status still tells the outcome.
	if answer.StatusCode/100 == 2 {
		// These are the numbers of partial_success, and of its rejected_spans and error_message.
		partial, _ := protowire.ConsumeBytes(field(body, 1, protowire.BytesType))
		spans, _ := protowire.ConsumeVarint(field(partial, 1, protowire.VarintType))
		reason, _ := protowire.ConsumeBytes(field(partial, 2, protowire.BytesType))
		if spans > 0 {
			return rejectedError{spans: spans, reason: reason}
		}
		return nil
	}

	err := fmt.Errorf("the collector answered with status %d", answer.StatusCode)
	switch answer.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return passingError{error: err, retryAfter: retryAfter(answer.Header.Get("Retry-After"))}
	}
	return err
}

// field returns a message from the start of one field's value on, or nil if it has no such field.
func field(message []byte, number protowire.Number, kind protowire.Type) []byte {
	for {
		hasNumber, hasKind, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil
		}
		if hasNumber == number && hasKind == kind {
			return message[protowire.SizeTag(number):]
		}
		message = message[length:]
	}
}

// retryAfter reads seconds or a date.
func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(header, 10, 16) // Too large a number gives the largest, and any other text 0.
	return time.Duration(seconds) * time.Second
}
