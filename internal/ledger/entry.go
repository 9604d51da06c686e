package ledger

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/domain/pricing"
)

// Kind says how an entry came about.
type Kind string

const (
	Settle  Kind = "settle"
	Release Kind = "release"
	Expiry  Kind = "expiry"
	Import  Kind = "import"
	// Refund takes back a whole call, for good.
	Refund Kind = "refund"
	// Correction changes what a call costs, and leaves its outcome as it is.
	Correction Kind = "correction"
)

// Rank orders outcomes: an outcome replaces only one of a lower rank. A call with no outcome has rank 0.
func (k Kind) Rank() int {
	switch k {
	case Expiry:
		return 1
	case Release:
		return 2
	case Settle, Import:
		return 3
	case Refund:
		return 4
	default:
		return 0
	}
}

// Call says who made a call and when. It is the same in all of the call's entries.
type Call struct {
	ID uuid.UUID
	// At is when the call was reserved, to the millisecond.
	At time.Time
	domain.Caller
	Model, Provider string
	PriceID         int64
	// Terms are the discount and the markup that were in force when the call was reserved.
	Terms pricing.Terms `json:",omitzero"`
	// Metered is set when Weir itself measured the call, as it does a gateway call or an upload.
	Metered bool `json:",omitempty"`
	// InBatch is set for a batch and for each of its lines, which no rate limit counts.
	InBatch bool `json:",omitempty"`
	// LoweredBy names the limit that the call's output cap was lowered to fit, and LoweredCap is the cap that it got.
	// Both are zero for a call that kept the cap that it wanted.
	LoweredBy  string
	LoweredCap int64
	// Attempts is set, once the call has ended, for a gateway call that a provider failed at least once.
	Attempts []Attempt `json:",omitempty"`
}

// Attempt is one request to a provider.
type Attempt struct {
	Provider   string `json:"provider"`
	Credential string `json:"credential"`
	// Status is 0 if the provider did not answer.
	Status int `json:"status,omitempty"`
	// Failure is empty unless the provider was at fault.
	Failure      string `json:"failure,omitempty"`
	Milliseconds int64  `json:"milliseconds"`
	// Cost is that of what it used before the call moved on. The call's cost includes it.
	Cost money.Amount `json:"cost,omitzero"`
	// Estimated is set when the provider did not confirm that cost.
	Estimated bool `json:"estimated,omitempty"`
}

// stored is the call's name in a dimension as the ledger has it. For the team, that is its path.
func (c *Call) stored(d domain.Dimension) string {
	if d == domain.ByTeam {
		return string(c.TeamPath())
	}
	return *c.name(d)
}

// name points at the call's name in a dimension.
func (c *Call) name(d domain.Dimension) *string {
	switch d {
	case domain.ByModel:
		return &c.Model
	case domain.ByProvider:
		return &c.Provider
	default:
		return c.Field(d)
	}
}

// Outcome is how a call ended.
type Outcome struct {
	Kind                        Kind
	Reason, Author, ServiceTier string
	// ProviderCost is set when the cost is what the provider said that it charged. A reprice changes only its markup.
	ProviderCost bool `json:",omitempty"`
}

// Entry is one row of the ledger.
type Entry struct {
	Seq      int64
	Step     int32
	BookedAt time.Time
	Call
	Outcome
	Change Charge
}

// Details are what few entries have. They share one column, which is null for a usual call.
type Details struct {
	// Its counts are a change to the call, like the entry's others.
	pricing.Details
	CostReported bool      `json:"cost_reported,omitempty"`
	LoweredBy    string    `json:"lowered_by,omitempty"`
	LoweredCap   int64     `json:"lowered_cap,omitempty"`
	Attempts     []Attempt `json:"attempts,omitempty"`
	InBatch      bool      `json:"in_batch,omitempty"`
	// Terms are in the column, but in no other JSON.
	Terms pricing.Terms `json:"-"`
	// SumOf stores the Summed of the counts, which has no JSON of its own.
	SumOf pricing.Summed `json:"sum_of,omitempty"`
}

// storedDetails is the column.
type storedDetails struct {
	Details
	pricing.Terms
	// ProviderCost stores CostReported.
	ProviderCost bool `json:"provider_cost,omitempty"`
}

// ReadDetails reads the column.
func ReadDetails(column []byte) (_ Details, err error) {
	var stored storedDetails
	if column != nil {
		err = json.Unmarshal(column, &stored)
	}
	stored.Summed, stored.Details.Terms = stored.SumOf, stored.Terms
	stored.CostReported = stored.ProviderCost
	return stored.Details, err
}

func (e *Entry) setDetails(column []byte) error {
	details, err := ReadDetails(column)
	e.Change.Usage.Details = details.Details
	e.ProviderCost = details.CostReported
	e.LoweredBy, e.LoweredCap = details.LoweredBy, details.LoweredCap
	e.Attempts, e.InBatch = details.Attempts, details.InBatch
	e.Terms = details.Terms
	return err
}

// detailsColumn is empty for an entry that has none.
func detailsColumn(entry *Entry) string {
	counts := &entry.Change.Usage.Details
	isUsual := !entry.ProviderCost && entry.LoweredBy == "" && entry.Attempts == nil && !entry.InBatch
	if isUsual && counts.IsEmpty() && entry.Terms == (pricing.Terms{}) {
		return ""
	}

	details := Details{
		Details: *counts, SumOf: counts.Summed,
		LoweredBy: entry.LoweredBy, LoweredCap: entry.LoweredCap, Attempts: entry.Attempts, InBatch: entry.InBatch,
	}
	stored := storedDetails{Details: details, Terms: entry.Terms, ProviderCost: entry.ProviderCost}
	column, _ := json.Marshal(stored) // These types always encode.
	return string(column)
}
