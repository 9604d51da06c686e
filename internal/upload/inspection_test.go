package upload_test

import (
	"bytes"
	"errors"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"github.com/weir/weir/internal/upload/inspect"
)

func encodeJPEG(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) }
func encodeGIF(w io.Writer, m image.Image) error  { return gif.Encode(w, m, nil) }
func encodeTIFF(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) }

// sample's want is the fields of its outcome.
type sample struct {
	file []byte
	want string
}

// inspectAll sends every file under the default caps, and reserves while they are inspected.
func inspectAll(t *testing.T, status string, samples func() map[string]sample) {
	s := newSite(t, `{}`, 100, 1e9)
	all, ids, size := samples(), map[string]string{}, 0
	for name, sample := range all {
		ids[name], size = s.queue(sample.file), size+len(sample.file)
	}
	s.work()
	for name, sample := range all {
		s.Call(s.secret, http.MethodPost, "/v1/consume", `{"usage": {}}`).Want(200)
		t.Log(name)
		s.outcome(ids[name]).Want(200, append(strings.Fields(sample.want), "status="+status)...)
	}
	s.counted(len(all), size)
	s.wantRows("upload_chunks", 0)
}

func TestOrdinaryFilesAreAccepted(t *testing.T) {
	inspectAll(t, "accepted", func() map[string]sample {
		sheet := member{"word/embeddings/sheet.xlsx", office("xl/workbook.xml")}
		return map[string]sample{
			"empty":           {nil, "type=unknown size=0 reason="},
			"text":            {[]byte("BMW sales, and a note on %PDF-1.7 files"), "type=unknown"},
			"several chunks":  {zipped(noise(700_000)), "type=zip extracted_bytes=700000 entries=1"},
			"small and dense": {zipped(make([]byte, 900_000)), "type=zip"},
			"docx":            {office("word/document.xml", sheet, member{"odd.jpg", []byte("\xff\xd8\xff")}), "type=docx entries=6"},
			"tar":             {tarOf(member{"GIF89a", noise(100)}), "type=tar extracted_bytes=100"},
			"tar.gz":          {gzipOf(tarOf(member{"a.docx", office("word/document.xml", sheet)})), "type=tar.gz"},
			"padded gzip":     {append(gzipOf(noise(100)), make([]byte, 512)...), "type=gzip extracted_bytes=100"},
			"three deep":      {nested(3, zipped), "type=zip"},
			"pdf":             {pdfOf(12, 12), "type=pdf pages=12"},
			"png":             {picture(png.Encode), "type=png pixels=1200"},
			"jpeg":            {picture(encodeJPEG), "type=jpeg pixels=1200"},
			"gif":             {picture(encodeGIF), "type=gif pixels=1200"},
			"bmp":             {picture(bmp.Encode), "type=bmp pixels=1200"},
			"tiff":            {picture(encodeTIFF), "type=tiff pixels=1200"},
			"webp":            {webpOf(40, 30), "type=webp pixels=1200"},
		}
	})
}

func TestBombsAreRejectedAndStayCounted(t *testing.T) {
	inspectAll(t, "rejected", func() map[string]sample {
		hugePNG, photo := patched(picture(png.Encode), 16, []uint32{1<<31 - 1, 1<<31 - 1}), picture(encodeJPEG)
		return map[string]sample{
			"lying zip":        {lyingZip(1, 200), "reason=max_ratio"},
			"zip in zip":       {zipped(lyingZip(4, 1000)), "reason=max_ratio"},
			"zip behind bytes": {append(noise(100), zipped(make([]byte, 8<<20))...), "reason=max_ratio"},
			"gzip":             {gzipBomb(200), "reason=max_ratio"},
			"ten gigabytes":    {gzipBomb(10_000), "reason=max_extracted_bytes"},
			"many entries":     {tarOf(slices.Repeat([]member{{name: "a"}}, 10_001)...), "reason=max_entries"},
			"many in zips":     {zipOf(slices.Repeat([]member{{"a", zipOf(slices.Repeat([]member{{name: "a/"}}, 5001)...)}}, 2)...), "reason=max_entries"},
			"deep zip":         {nested(4, zipped), "reason=max_depth"},
			"deep gzip":        {nested(4, gzipOf), "reason=max_depth"},
			"lying pdf":        {pdfOf(2001, 1), "reason=max_pages"},
			"png":              {hugePNG, "reason=max_pixels"},
			"png in docx":      {office("word/document.xml", member{"a", hugePNG}), "reason=max_pixels"},
			"jpeg":             {patched(photo, bytes.Index(photo, []byte{0xff, 0xc0})+5, []uint16{65000, 65000}), "reason=max_pixels"},
			"gif":              {patched(picture(encodeGIF), 6, []uint16{65535, 65535}), "reason=max_pixels"},
			"bmp":              {patched(picture(bmp.Encode), 18, []uint32{0x100, 0x100}), "reason=max_pixels"},
			"tiff":             {tiffOf(1<<32-1, 1<<32-1), "reason=max_pixels"},
			"webp":             {webpOf(16384, 16384), "reason=max_pixels"},
			"cut zip":          {zipped(noise(1000))[:500], "reason=unreadable"},
			"cut pdf":          {[]byte("%PDF-1.4\nnothing"), "reason=unreadable"},
		}
	})
}

func TestChildIsStoppedAtItsMemoryCap(t *testing.T) {
	t.Parallel()
	file := built(inspect.TempFile())
	defer file.Close()
	built(file.Write(pdfBomb(400)))
	report, err := inspect.File(t.Context(), file, inspect.Task{Timeout: time.Minute, MemoryBytes: 64 << 20})
	if !errors.Is(err, inspect.ErrMemory) {
		t.Errorf("got %+v, %v; want %v", report, err, inspect.ErrMemory)
	}
}
