package gateway

import (
	"context"
	"net/http"
	"strings"

	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/wire"
)

// countDocuments asks the provider how many tokens a call's documents come to. It returns 0 if it does not say in time.
func (g *Gateway) countDocuments(ctx context.Context, request *Request) int64 {
	call := request.Body
	counter, canCount := call.Route.Protocol.(wire.DocumentCounter)
	if !canCount {
		return 0
	}
	parts := lists.Map(call.Documents(), func(document wire.Document) string { return document.Part })
	question, err := counter.CountDocuments(call.Model, "["+strings.Join(parts, ",")+"]")
	if err != nil {
		return 0
	}

	ctx, cancel := context.WithTimeout(ctx, freePatience)
	defer cancel()
	own := Request{Key: request.Key, Admission: request.Admission, Body: question}
	// The user decides the tier, and so whether the model is allowed.
	own.Admission.User = request.Key.UserOf(request.Admission.Who, call)
	var answer keptAnswer
	err = g.Serve(ctx, own, &answer)
	if err != nil || answer.status != http.StatusOK {
		return 0
	}
	return counter.DocumentTokens(answer.body)
}
