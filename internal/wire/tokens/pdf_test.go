package tokens

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

const page = "<</Type/Page/Parent 2 0 R>>"

func objectStream(objects string) string {
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	_, _ = writer.Write([]byte(objects)) // A buffer never fails.
	_ = writer.Close()
	return "9 0 obj\n<< /Type /ObjStm /Filter /FlateDecode >>\nstream\r\n" + packed.String() + "\nendstream\nendobj\n"
}

func encodedPDF(objects string) string {
	return base64.StdEncoding.EncodeToString([]byte("%PDF-1.7\n2 0 obj\n<< /Type /Pages >>\nendobj\n" + objects + "\n%%EOF"))
}

func TestPages(t *testing.T) {
	for name, c := range map[string]struct {
		objects string
		want    int64
	}{
		"plain":                 {page + "<< /Type\r\n/Page\n>> <</Type /Page>> <</Type/PageLabel>>", 3},
		"compressed":            {page + objectStream(page+page) + objectStream("<</Type/Font>>"+page), 4},
		"an uncompressed one":   {"<</Type/ObjStm>>\nstream\n" + page + "\nendstream", 1},
		"a stream that is cut":  {page + objectStream(page)[:64], 1},
		"more than anyone uses": {strings.Repeat(page, 5000), MaxPages},
		"no pages":              {"", 0},
	} {
		if got := Pages(encodedPDF(c.objects)); got != c.want {
			t.Errorf("%s: %d pages; want %d", name, got, c.want)
		}
	}
}

// Were any of these quadratic, the test would not end.
func TestPagesOfBombsTakeBoundedWork(t *testing.T) {
	const size = 4 << 20
	fill := func(unit string) string { return strings.Repeat(unit, size/len(unit)) }
	for name, objects := range map[string]string{
		"streams that inflate to gigabytes": fill(objectStream(strings.Repeat(" ", 8<<20))),
		"countless small streams":           fill(objectStream("")),
		"streams that never start":          fill("/Type/ObjStm "),
		"streams that are not compressed":   fill("/Type/ObjStm stream "),
		"types with no value":               fill("/Type "),
	} {
		file := encodedPDF(objects)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		pages := Pages(file)
		runtime.ReadMemStats(&after)

		if allocated := after.TotalAlloc - before.TotalAlloc; pages != 0 || allocated > 96<<20 {
			t.Errorf("%s: %d pages, in %d MiB", name, pages, allocated>>20)
		}
	}
}

func TestPagesOfDamagedFiles(t *testing.T) {
	whole := page + objectStream(page+page)
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		damaged := []byte(whole[:1+random.IntN(len(whole))])
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		if got := Pages(encodedPDF(string(damaged))); got > 10 {
			t.Fatalf("%q has %d pages", damaged, got)
		}
	}
}

func TestPagesOfCountsEachPageOnceWhereverAPartEnds(t *testing.T) {
	const step = 512 << 10
	objects := page + objectStream(page+page) + page
	for before := step - len(objects) - 70; before < step+10; before += 3 {
		file := strings.Repeat(" ", before) + objects + strings.Repeat(" ", step+step/2) + page
		if got := PagesOf(io.NewSectionReader(strings.NewReader(file), 0, int64(len(file)))); got != 5 {
			t.Fatalf("after %d bytes: %d pages; want 5", before, got)
		}
	}
}
