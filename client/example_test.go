package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"

	"github.com/weir/weir/client"
)

func ExampleClient_Do() {
	server := cannedWeir()
	defer server.Close()
	weir := client.New(server.URL, "a key with enforce access", nil)

	settled, err := weir.Do(context.Background(), client.ReserveRequest{
		Caller:   client.Caller{User: "ana"},
		Model:    "large",
		Messages: json.RawMessage(`[{"role": "user", "content": "How high is the river?"}]`),
	}, func(_ context.Context, hold client.Reservation) (client.Used, error) {
		// Call the provider here, and return the usage object of its reply.
		fmt.Println("asking", hold.Model, "for up to", hold.MaxOutputTokens, "tokens")
		usage := json.RawMessage(`{"prompt_tokens": 14, "completion_tokens": 120}`)
		return client.Used{Format: client.FormatOpenAI, ProviderUsage: usage}, nil
	})
	fmt.Println(settled.Cost, err)
	// Output:
	// asking large for up to 800 tokens
	// 0.001228 <nil>
}

func ExampleError() {
	server := cannedWeir()
	defer server.Close()
	weir := client.New(server.URL, "a key with enforce access", nil)

	_, err := weir.Consume(context.Background(), client.ConsumeRequest{Usage: client.Usage{Units: map[string]int64{"images": 1}}})
	switch refusal, _ := errors.AsType[*client.Error](err); {
	case errors.Is(err, client.ErrLimited):
		fmt.Println(refusal.Limit, "is used up until", refusal.ResetsAt.Format("2 January"))
	case errors.Is(err, client.ErrOverCapacity):
		fmt.Println("the provider is busy; try again in", refusal.RetryAfter)
	case err != nil:
		fmt.Println(err)
	}
	// Output: daily-images is used up until 16 June
}

func ExampleDecimal_Rat() {
	total := new(big.Rat)
	for _, cost := range []client.Decimal{"0.1", "0.2", "0.000000001"} {
		total.Add(total, cost.Rat())
	}
	fmt.Println(total.FloatString(9))
	// Output: 0.300000001
}

// cannedWeir lets the examples run without a database.
func cannedWeir() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/reserve":
			_, _ = io.WriteString(w, `{"id": "hold", "model": "large", "max_output_tokens": 800}`)
		case "/v1/settle":
			_, _ = io.WriteString(w, `{"cost": "0.001228"}`)
		default:
			w.WriteHeader(http.StatusTooManyRequests)
			_, _ = io.WriteString(w, `{"error": {"code": "quota_exceeded", "limit": "daily-images", "resets_at": "2026-06-16T00:00:00Z"}}`)
		}
	}))
}
