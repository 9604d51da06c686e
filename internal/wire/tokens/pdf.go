package tokens

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"io"
)

const (
	// MaxPages is the most that any provider reads of one PDF.
	MaxPages = 1000

	// A PDF's object streams may inflate to maxInflation times the file's size, and to maxInflatedBytes at most.
	maxInflation     = 50
	maxInflatedBytes = 16 << 20
	// Each stream counts as leastStreamBytes at least, because starting a decompressor takes time too.
	leastStreamBytes = 4 << 10

	pdfSpace      = " \t\r\n\f\x00"
	pdfDelimiters = pdfSpace + "/<>[]()%"
)

// Pages counts the pages of a PDF in base64, up to MaxPages. It returns 0 if it cannot tell.
//
// It looks for page objects and follows no reference, so its time and memory are linear in the file's size whatever
// the file holds. A page that a later revision replaced is counted twice.
func Pages(encoded string) int64 {
	// A damaged file is read as far as it goes.
	file, _ := base64.StdEncoding.DecodeString(encoded)
	scan := newScan(int64(len(file)))
	scan.part(file, len(file))
	return scan.result()
}

// PagesOf is Pages for a file that is read a part at a time.
func PagesOf(file *io.SectionReader) int64 {
	// Each step sees as much again, for an object stream that begins in it. The next one overlaps a /Type entry.
	const step, longestEntry = 512 << 10, 64
	scan, buffer := newScan(file.Size()), make([]byte, min(2*step, file.Size()))
	for at := int64(0); at < file.Size() && scan.room >= 0; {
		n, _ := file.ReadAt(buffer, at) // A damaged file is read as far as it goes.
		at += int64(max(scan.part(buffer[:n], step), step-longestEntry))
	}
	return scan.result()
}

func newScan(size int64) *pdfScan { return &pdfScan{room: min(maxInflation*size, maxInflatedBytes)} }

// part counts the pages of the /Type entries that end within the first bytes of data. It returns how far it has read.
func (s *pdfScan) part(data []byte, within int) (read int) {
	for kind, rest := nextType(data); rest != nil && s.room >= 0; kind, rest = nextType(rest) {
		if len(data)-len(rest) > within {
			break
		}
		switch string(kind) {
		case "Page":
			s.pages++
		case "ObjStm":
			rest = s.objectStream(rest)
		}
		read = len(data) - len(rest)
	}
	return read
}

func (s *pdfScan) result() int64 {
	if s.room < 0 {
		return 0
	}
	return min(s.pages, MaxPages)
}

type pdfScan struct {
	pages int64
	// room is how many more bytes may be inflated.
	room     int64
	inflated bytes.Buffer
	// inflater is used again for each stream, since a new one takes 40 KB.
	inflater io.Reader
}

// objectStream counts the pages in the next stream, and returns what follows the part that it read.
// A stream that is not compressed is left for the caller to scan.
func (s *pdfScan) objectStream(data []byte) (rest []byte) {
	_, data, _ = bytes.Cut(data, []byte("stream"))
	data = bytes.TrimLeft(data, pdfSpace)
	source := bytes.NewReader(data)
	if !hasZlibHeader(data) || s.startInflating(source) != nil {
		return data
	}

	s.inflated.Reset()
	size, _ := s.inflated.ReadFrom(io.LimitReader(s.inflater, s.room+1)) // A damaged stream is read as far as it goes.
	s.room -= max(size, leastStreamBytes)

	for kind, objects := nextType(s.inflated.Bytes()); objects != nil; kind, objects = nextType(objects) {
		if string(kind) == "Page" {
			s.pages++
		}
	}
	return data[len(data)-source.Len():]
}

// hasZlibHeader checks the method, deflate, and the header's own checksum.
func hasZlibHeader(data []byte) bool {
	return len(data) >= 2 && data[0]&0x0f == 8 && binary.BigEndian.Uint16(data)%31 == 0
}

func (s *pdfScan) startInflating(source io.Reader) (err error) {
	if used, ok := s.inflater.(zlib.Resetter); ok {
		return used.Reset(source, nil)
	}
	s.inflater, err = zlib.NewReader(source)
	return err
}

// nextType finds the next /Type entry, and returns its value and what follows. rest is nil if there is none.
func nextType(data []byte) (kind, rest []byte) {
	_, rest, _ = bytes.Cut(data, []byte("/Type"))
	name, isName := bytes.CutPrefix(bytes.TrimLeft(rest, pdfSpace), []byte("/"))
	if !isName {
		return nil, rest
	}

	end := bytes.IndexAny(name, pdfDelimiters)
	if end < 0 {
		return nil, nil
	}
	return name[:end], name[end:]
}
