package gemini

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/wire"
)

// This file implements wire.DocumentFormat and wire.DocumentCounter. Any file but a picture counts as a document.

func (Protocol) ReadDocument(object gjson.Result) (wire.Document, bool) {
	file := get(object, "fileData")
	isDocument := get(file, "fileUri").Str != "" && !strings.HasPrefix(get(file, "mimeType").Str, "image/")
	return wire.Document{Part: object.Raw}, isDocument
}

func (Protocol) CountDocuments(model, parts string) (*wire.Request, error) {
	return wire.ParseFor(CountTokens(), model, fmt.Appendf(nil, `{"contents":[{"role":"user","parts":%s}]}`, parts))
}

func (Protocol) DocumentTokens(reply []byte) int64 {
	return wire.Count(gjson.GetBytes(reply, "totalTokens"))
}
