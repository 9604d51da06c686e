package openai

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/wire"
)

// This file implements wire.DocumentFormat and wire.DocumentCounter.

func (Protocol) ReadDocument(object gjson.Result) (wire.Document, bool) {
	switch object.Get("type").Str {
	case "input_file":
		id := object.Get("file_id").Str
		return wire.Document{ID: id, Part: object.Raw}, id != "" || object.Get("file_url").Str != ""
	case "file":
		id := object.Get("file").Get("file_id").Str
		return wire.Document{ID: id, Part: `{"type":"input_file","file_id":` + wire.Quote(id) + "}"}, id != ""
	default:
		return wire.Document{}, false
	}
}

func (Protocol) CountDocuments(model, parts string) (*wire.Request, error) {
	const body = `{"model":%s,"input":[{"role":"user","content":%s}]}`
	return wire.Parse(InputTokens(), fmt.Appendf(nil, body, wire.Quote(model), parts))
}

func (Protocol) DocumentTokens(reply []byte) int64 {
	return wire.Count(gjson.GetBytes(reply, "input_tokens"))
}
