package requests

import (
	"net/http"
	"strconv"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/report"
	"github.com/weir/weir/internal/wire"
	views "github.com/weir/weir/views/requests"
	"github.com/weir/weir/views/ui"
	"github.com/weir/weir/views/words"
)

// attemptsOf is empty for a call that no provider failed.
func attemptsOf(call report.Call) []ledger.Attempt {
	for _, event := range call.History {
		if event.Attempts != nil {
			return event.Attempts
		}
	}
	return nil
}

func attemptRow(attempt ledger.Attempt) views.Attempt {
	row := views.Attempt{
		Provider: attempt.Provider, Credential: attempt.Credential, Status: "–",
		Took: words.Milliseconds(attempt.Milliseconds),
	}
	if attempt.Status != 0 {
		row.Status = strconv.Itoa(attempt.Status)
	}
	if attempt.Estimated {
		row.Billed = "It likely used " + ui.Money(attempt.Cost).Exact + ", which the call’s cost includes."
	} else if attempt.Cost != 0 {
		row.Billed = "It reported usage of " + ui.Money(attempt.Cost).Exact + ", which the call’s cost includes."
	}

	switch {
	case attempt.Failure != "":
		row.Result = ui.State{Label: words.Failure(wire.Failure(attempt.Failure)), Tone: ui.Danger}
	case attempt.Status == 0:
		row.Result = ui.State{Label: "Caller left", Tone: ui.Calm}
	case attempt.Status >= http.StatusBadRequest:
		row.Result = ui.State{Label: "Request refused", Tone: ui.Warn}
	default:
		row.Result = ui.State{Label: "Served"}
	}
	return row
}
