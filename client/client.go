// Package client calls Weir's enforcement API: reserve before a model call,
// then settle what it used or release the hold.
//
// Money and limit amounts are decimal strings, so that nothing is rounded on
// the way. Whatever Weir refuses comes back as an [*Error]. Any other error
// means that no answer was read, so the request may or may not have taken
// effect: settle and release are safe to repeat, and so are reserve and
// consume when they carry an idempotency key.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// maxAnswerBytes is far above any real answer; it guards against a wrong URL.
const maxAnswerBytes = 4 << 20

// Client calls one Weir address with one key. It is safe for concurrent use.
type Client struct {
	baseURL string
	key     string
	http    *http.Client
}

// New returns a client for the Weir at baseURL, such as "http://127.0.0.1:8080".
// The key needs enforce access. A nil httpClient means [http.DefaultClient].
func New(baseURL, key string, httpClient *http.Client) *Client {
	if httpClient == nil {
		httpClient = http.DefaultClient
	}
	return &Client{baseURL: strings.TrimRight(baseURL, "/"), key: key, http: httpClient}
}

// Reserve checks a call against every limit and holds its estimate.
func (c *Client) Reserve(ctx context.Context, r ReserveRequest) (Reservation, error) {
	return post[Reservation](ctx, c, "/v1/reserve", r.IdempotencyKey, r)
}

// Settle books what a reserved call used and drops its hold.
func (c *Client) Settle(ctx context.Context, r SettleRequest) (Settlement, error) {
	return post[Settlement](ctx, c, "/v1/settle", "", r)
}

// Release gives back the hold of a call that used nothing.
func (c *Client) Release(ctx context.Context, r ReleaseRequest) (Released, error) {
	return post[Released](ctx, c, "/v1/release", "", r)
}

// Extend keeps an open hold from expiring.
func (c *Client) Extend(ctx context.Context, r ExtendRequest) (Extension, error) {
	return post[Extension](ctx, c, "/v1/extend", "", r)
}

// Consume checks and books, in one step, usage that is known up front.
func (c *Client) Consume(ctx context.Context, r ConsumeRequest) (Consumption, error) {
	return post[Consumption](ctx, c, "/v1/consume", r.IdempotencyKey, r)
}

// Quota tells what a user has left. An empty user means the key's own.
func (c *Client) Quota(ctx context.Context, user string) (Quota, error) {
	target := c.baseURL + "/v1/quota"
	if user != "" {
		target += "?user=" + url.QueryEscape(user)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return Quota{}, err
	}
	return send[Quota](c, req)
}

func post[Answer any](ctx context.Context, c *Client, path, idempotencyKey string, body any) (Answer, error) {
	var none Answer
	encoded, err := json.Marshal(body)
	if err != nil {
		return none, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.baseURL+path, bytes.NewReader(encoded))
	if err != nil {
		return none, err
	}
	req.Header.Set("Content-Type", "application/json")
	if idempotencyKey != "" {
		req.Header.Set("Idempotency-Key", idempotencyKey)
	}
	return send[Answer](c, req)
}

func send[Answer any](c *Client, req *http.Request) (Answer, error) {
	var answer, none Answer
	req.Header.Set("Authorization", "Bearer "+c.key)
	resp, err := c.http.Do(req)
	if err != nil {
		return none, err
	}
	defer func() { _ = resp.Body.Close() }()

	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	if err != nil {
		return none, fmt.Errorf("reading the answer of %s: %w", req.URL.Redacted(), err)
	}
	if resp.StatusCode != http.StatusOK {
		return none, newError(resp, body)
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return none, fmt.Errorf("the answer of %s is not Weir's: %w", req.URL.Redacted(), err)
	}
	return answer, nil
}
