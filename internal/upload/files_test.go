package upload_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"image"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
)

// The builders write to memory, which cannot fail.
func built[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func noise(n int) []byte {
	data := make([]byte, n)
	built(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

type member struct {
	name string
	data []byte
}

func zipOf(members ...member) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, m := range members {
		built(built(archive.Create(m.name)).Write(m.data))
	}
	check(archive.Close())
	return file.Bytes()
}

func tarOf(members ...member) []byte {
	var file bytes.Buffer
	archive := tar.NewWriter(&file)
	for _, m := range members {
		check(archive.WriteHeader(&tar.Header{Name: m.name, Size: int64(len(m.data))}))
		built(archive.Write(m.data))
	}
	check(archive.Close())
	return file.Bytes()
}

func gzipOf(data []byte) []byte {
	var file bytes.Buffer
	packer := gzip.NewWriter(&file)
	built(packer.Write(data))
	check(packer.Close())
	return file.Bytes()
}

func nested(levels int, pack func([]byte) []byte) []byte {
	data := []byte("the middle")
	for range levels {
		data = pack(data)
	}
	return data
}

func zipped(data []byte) []byte { return zipOf(member{"inner", data}) }

// deflatedZeros repeats one compressed mebibyte, so a bomb costs little to build.
func deflatedZeros(mebibytes int) []byte {
	var block bytes.Buffer
	packer := built(flate.NewWriter(&block, flate.BestCompression))
	built(packer.Write(make([]byte, 1<<20)))
	check(packer.Flush())
	return append(bytes.Repeat(block.Bytes(), mebibytes), 1, 0, 0, 0xff, 0xff)
}

// lyingZip claims that each of its entries has ten bytes.
func lyingZip(entries, mebibytesEach int) []byte {
	var file bytes.Buffer
	archive, data := zip.NewWriter(&file), deflatedZeros(mebibytesEach)
	for i := range entries {
		header := &zip.FileHeader{Name: fmt.Sprint(i), Method: zip.Deflate, CompressedSize64: 10, UncompressedSize64: 10}
		built(built(archive.CreateRaw(header)).Write(data))
	}
	check(archive.Close())
	return file.Bytes()
}

func gzipBomb(mebibytes int) []byte { return bytes.Repeat(gzipOf(make([]byte, 1<<20)), mebibytes) }

func office(part string, more ...member) []byte {
	return zipOf(append(more, member{"[Content_Types].xml", []byte("<Types/>")}, member{part, bytes.Repeat([]byte("<p>Hello</p>"), 5000)})...)
}

func pdfOf(pages, claimed int) []byte {
	var kids strings.Builder
	for i := range pages {
		fmt.Fprintf(&kids, "%d 0 R ", i+3)
	}
	objects := append([]string{"<</Type/Catalog/Pages 2 0 R>>", fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", claimed, &kids)},
		slices.Repeat([]string{"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]>>"}, pages)...)
	file, table := []byte("%PDF-1.4\n"), ""
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	size := len(objects) + 1
	return fmt.Appendf(file, "xref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", size, table, size, len(file))
}

// pdfBomb has a cross-reference stream that must be unpacked before anything can be read.
func pdfBomb(mebibytes int) []byte {
	stream := append([]byte{0x78, 0x9c}, deflatedZeros(mebibytes)...)
	return fmt.Appendf(nil, "%%PDF-1.5\n1 0 obj\n<</Type/XRef/Size 2/W[1 2 1]/Root 1 0 R/Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream\nendobj\nstartxref\n9\n%%%%EOF\n",
		len(stream), stream)
}

// picture is 40 by 30.
func picture(encode func(io.Writer, image.Image) error) []byte {
	var file bytes.Buffer
	check(encode(&file, image.NewGray(image.Rect(0, 0, 40, 30))))
	return file.Bytes()
}

// patched overwrites a header with big-endian values.
func patched(file []byte, offset int, values any) []byte {
	built(binary.Encode(file[offset:], binary.BigEndian, values))
	return file
}

func webpOf(width, height uint32) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte("RIFF\x12\x00\x00\x00WEBPVP8L\x06\x00\x00\x00\x2f"), width-1|(height-1)<<14), 0)
}

func tiffOf(width, height uint32) []byte {
	field := func(tag, value uint32) []uint32 { return []uint32{tag<<16 | 4, 1, value} }
	return built(binary.Append([]byte("MM\x00*\x00\x00\x00\x08\x00\x02"), binary.BigEndian, slices.Concat(field(256, width), field(257, height), []uint32{0})))
}
