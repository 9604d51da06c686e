// Package otlp posts spans to an OpenTelemetry collector. It stands in for OpenTelemetry's otlptracehttp, whose
// settings and request type import all of gRPC. That would cost every node memory, with spans on or off.
package otlp

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

const (
	tries      = 3
	firstPause = time.Second
	userAgent  = "Weir-OTLP-Exporter-Go"
)

// Client is an otlptrace.Client.
type Client struct {
	settings Settings
	http     *http.Client
}

// NewClient returns one that follows no redirect, since its headers may hold a key.
func NewClient(settings Settings) *Client {
	return &Client{settings: settings, http: &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings.TLS, ForceAttemptHTTP2: true,
			IdleConnTimeout: 50 * time.Second,
		},
		Timeout:       cmp.Or(settings.Timeout, defaultTimeout),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Start has nothing to do, since the first upload connects.
func (*Client) Start(context.Context) error { return nil }

// Stop ends the idle connections.
func (c *Client) Stop(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}

// UploadTraces tries again after the failures that OTLP calls passing.
func (c *Client) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// TracesData has the same encoding as the collector's request, whose own type comes with gRPC.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	if c.settings.Gzip {
		body = compressed(body)
	}

	for try, pause := 1, firstPause; ; try, pause = try+1, 2*pause {
		err := c.post(ctx, body)
		passing, isPassing := errors.AsType[passingError](err)
		if !isPassing || try == tries {
			return err
		}
		// The random part keeps nodes from coming back at the same moment.
		select {
		case <-time.After(max(passing.retryAfter, pause/2) + rand.N(pause)):
		case <-ctx.Done():
			return err
		}
	}
}

func compressed(body []byte) []byte {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	// Writing to memory cannot fail.
	_, _ = writer.Write(body)
	_ = writer.Close()
	return buffer.Bytes()
}

func (c *Client) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.settings.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", userAgent)
	maps.Copy(request.Header, c.settings.Header)
	request.Header.Set("Content-Type", "application/x-protobuf")
	if c.settings.Gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}

	answer, err := c.http.Do(request)
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		// The address may hold a key.
		err = withAddress.Err
	}
	if err != nil {
		return passingError{error: err}
	}
	defer answer.Body.Close()
	return errorOf(answer)
}
