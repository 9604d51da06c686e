// Package cursor turns the sort key of a page's last row into text that a caller hands back for the next page.
package cursor

import (
	"encoding/base64"
	"encoding/json"

	"github.com/weir/weir/internal/fault"
)

const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// Encode takes a struct of strings and numbers.
func Encode(position any) *string {
	data, _ := json.Marshal(position) // Such a struct always encodes.
	return new(base64.RawURLEncoding.EncodeToString(data))
}

// Decode is the inverse of Encode.
func Decode(text string, position any) error {
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(data, position) != nil {
		return Invalid()
	}
	return nil
}

// Invalid is the error for a cursor that this query did not give out.
func Invalid() error {
	return fault.Invalid("cursor", `must be the "next" of an earlier page of the same query`)
}

// PageSize checks how many rows a caller asked for; 0 means the default.
func PageSize(field string, asked int) (int, error) {
	switch {
	case asked == 0:
		return DefaultPageSize, nil
	case asked < 0 || asked > MaxPageSize:
		return 0, fault.Invalid(field, "must be between 1 and %d", MaxPageSize)
	}
	return asked, nil
}
