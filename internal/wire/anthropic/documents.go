package anthropic

import (
	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/wire"
)

// ReadDocument implements wire.DocumentFormat. Anthropic's count of tokens refuses a named file, so there is no Part.
func (Protocol) ReadDocument(object gjson.Result) (wire.Document, bool) {
	if object.Get("type").Str != "document" {
		return wire.Document{}, false
	}
	id := object.Get("source").Get("file_id").Str
	return wire.Document{ID: id}, id != ""
}
