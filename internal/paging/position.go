package paging

import (
	"encoding/base64"
	"encoding/json"
)

// Encode makes a cursor for a list that is sorted by more than one value. It takes a struct of those values.
func Encode(position any) *string {
	data, _ := json.Marshal(position) // Strings, numbers and stored times always encode.
	return new(base64.RawURLEncoding.EncodeToString(data))
}

// Decode is the inverse of Encode.
func Decode(cursor string, position any) error {
	data, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || json.Unmarshal(data, position) != nil {
		return BadCursor()
	}
	return nil
}

// Size checks how many items a caller asked for; 0 means DefaultSize.
func Size(asked int) (int, error) {
	switch {
	case asked == 0:
		return DefaultSize, nil
	case asked < 0 || asked > MaxSize:
		return 0, BadSize()
	}
	return asked, nil
}
