package wire

import (
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/wire/tokens"
)

// This file is about documents: the files that a model reads as a part of a prompt which only names them.

// Document is one place where a prompt names a file.
type Document struct {
	// ID is empty for one behind a URL.
	ID string
	// Part names it in a request to count it.
	Part string
}

// DocumentFormat is the part of a Protocol whose prompts can name documents.
type DocumentFormat interface {
	// ReadDocument reports whether an object within a prompt is a document.
	ReadDocument(object gjson.Result) (Document, bool)
}

// DocumentCounter is the part of a Protocol whose providers count documents for free.
type DocumentCounter interface {
	// CountDocuments makes the request that has them counted. parts is a JSON list of their parts.
	CountDocuments(model, parts string) (*Request, error)
	// DocumentTokens reads the answer.
	DocumentTokens(reply []byte) int64
}

// Documents lists those of a request whose Size has been asked for. One that is named twice is there twice.
func (r *Request) Documents() []Document {
	if !slices.ContainsFunc(r.sizes, func(known knownSize) bool { return known.namesFiles }) {
		return nil
	}
	format, hasDocuments := r.Route.Protocol.(DocumentFormat)
	if !hasDocuments {
		return nil
	}
	found := appendDocuments(nil, format, r.Get(r.Route.Turns), deepestFile)
	return appendDocuments(found, format, r.Get("prompt"), deepestFile)
}

func appendDocuments(found []Document, format DocumentFormat, value gjson.Result, depthLeft int) []Document {
	if value.Type != gjson.JSON || depthLeft == 0 || len(found) >= MaxReferences {
		return found
	}
	if value.IsObject() {
		if document, isDocument := format.ReadDocument(value); isDocument {
			return append(found, document)
		}
	}
	for _, member := range value.ForEach {
		found = appendDocuments(found, format, member, depthLeft-1)
	}
	return found
}

// FileSize is what a file adds to a prompt. It is zero if that is not known.
type FileSize struct {
	// Text is as o200k_base counts it, and Media is for pages and pictures.
	Text, Media int64
}

// HeldFor is the most that the file is taken to be for a reader.
func (s FileSize) HeldFor(reader Reader) int64 {
	if reader.Encoding == "" {
		return withMargin(s.Text) + s.Media
	}
	return s.Text + s.Media
}

// MeasureFile sizes a PDF or a text. It keeps little of the file in memory.
func MeasureFile(file *io.SectionReader) FileSize {
	const sniffedBytes = 512
	switch kind := http.DetectContentType(readPart(file, 0, sniffedBytes)); {
	case strings.HasPrefix(kind, string(pdfMedia)):
		return FileSize{Media: tokens.PagesOf(file) * tokensPerPage}
	case strings.HasPrefix(kind, string(textMedia)):
		return FileSize{Text: measureText(file)}
	default:
		return FileSize{}
	}
}

// measureText counts a short text whole. Of a long one it counts a sample from each equal share.
func measureText(file *io.SectionReader) (total int64) {
	const samples, sampleBytes = 32, 8 << 10
	share := max((file.Size()+samples-1)/samples, sampleBytes)
	for at := int64(0); at < file.Size(); at += share {
		sample := readPart(file, at, sampleBytes)
		total += tokens.Named("").Count(view(sample)) * min(share, file.Size()-at) / max(int64(len(sample)), 1)
	}
	return total
}

func readPart(file io.ReaderAt, at int64, most int) []byte {
	part := make([]byte, most)
	n, _ := file.ReadAt(part, at) // A file is read as far as it goes.
	return part[:n]
}
