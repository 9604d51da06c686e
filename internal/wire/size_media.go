package wire

import (
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/weir/weir/internal/wire/tokens"
)

// These are rough. The bytes are those of the base64 text.
const (
	// A second of speech is some ten tokens, and a second of video some three hundred in thirty times the bytes.
	recordingBytesPerToken = 500
	textFileBytesPerToken  = 5
	fileBytesPerToken      = 40
	// LeastFileTokens is the least that a file counts for, and all that one does whose size is not known.
	LeastFileTokens = 2000

	// Anthropic and OpenAI read a page as its text and as an image, which comes to about 2,300 tokens for prose.
	// Gemini bills the image alone, and this is its highest resolution.
	tokensPerPage       = 3000
	geminiTokensPerPage = 1120

	// A string is taken for base64 if it starts with so many characters of it, which no prose does.
	base64Sample = 256
)

// mediaKind is the start of a media type.
type mediaKind string

const (
	imageMedia mediaKind = "image/"
	audioMedia mediaKind = "audio/"
	videoMedia mediaKind = "video/"
	textMedia  mediaKind = "text/"
	pdfMedia   mediaKind = "application/pdf"
	// These two stand for a type that is not known: that of a file to be read, and that of anything else.
	documentMedia mediaKind = "document"
	unknownMedia  mediaKind = "unknown"
)

// isInlineMedia reports whether a string is a data URL or base64, in a member that the model does not read as text.
func isInlineMedia(member, value string) bool {
	if len(value) < base64Sample || isTextMember(member) {
		return false
	}
	if _, _, isURL := cutDataURL(value); isURL {
		return true
	}
	return strings.IndexFunc(value[:base64Sample], isOutsideBase64) < 0
}

// isTextMember names the members that providers bill as text, even when someone has pasted base64 into them.
func isTextMember(name string) bool {
	switch name {
	case "", "content", "text", "output", "arguments", "thinking", "reasoning", "reasoning_content", "refusal",
		"title", "context", "description", "code", "command", "commands", "diff", "logs", "stdout", "stderr":
		return true
	}
	return false
}

func isOutsideBase64(r rune) bool {
	isLetterOrDigit := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !isLetterOrDigit && !strings.ContainsRune("+/-_\r\n", r)
}

// cutDataURL returns the media type and the data of a data URL. Any other string is all data.
func cutDataURL(value string) (mediaType, data string, isURL bool) {
	const scheme, longestHeader = "data:", 256
	header, _, found := strings.Cut(value[:min(len(value), longestHeader)], ",")
	if !found || len(header) < len(scheme) || !strings.EqualFold(header[:len(scheme)], scheme) {
		return "", value, false
	}

	mediaType = strings.ToLower(header[len(scheme):])
	if !strings.HasSuffix(mediaType, ";base64") {
		return "", value, false
	}
	return mediaType, value[len(header)+1:], true
}

// kindOfMedia believes the data's first bytes, then its stated type, and then where it stands in the request.
func kindOfMedia(mediaType, data string, expected mediaKind) mediaKind {
	start, _ := base64.StdEncoding.DecodeString(data[:min(len(data), base64Sample)]) // Bad base64 matches no type.
	sniffed := http.DetectContentType(start)

	switch {
	case strings.HasPrefix(sniffed, string(pdfMedia)):
		return pdfMedia
	case strings.HasPrefix(sniffed, string(imageMedia)) && expected != audioMedia:
		return imageMedia
	}
	for _, kind := range [...]mediaKind{imageMedia, audioMedia, videoMedia, textMedia, pdfMedia} {
		if strings.HasPrefix(mediaType, string(kind)) {
			return kind
		}
	}
	if expected == unknownMedia && strings.HasPrefix(sniffed, string(audioMedia)) {
		return audioMedia
	}
	return expected
}

// media counts a data URL or plain base64. expected is what its place in the request suggests.
func (c *Counter) media(value string, expected mediaKind) {
	mediaType, data, _ := cutDataURL(value)
	c.mediaOfKind(kindOfMedia(mediaType, data, expected), data)
}

// Blob counts base64 whose media type is stated beside it.
func (c *Counter) Blob(mediaType, data string) {
	c.mediaOfKind(kindOfMedia(strings.ToLower(mediaType), data, documentMedia), data)
}

func (c *Counter) mediaOfKind(kind mediaKind, data string) {
	size := int64(len(data))
	switch kind {
	case imageMedia:
		c.other += c.picture(tokens.Measure(data))
	case audioMedia:
		c.audio += size/recordingBytesPerToken + 1
	case videoMedia:
		c.other += max(size/recordingBytesPerToken, LeastFileTokens)
	case textMedia:
		c.other += size/textFileBytesPerToken + 1
	case pdfMedia:
		c.other += c.pdf(data)
	case documentMedia:
		c.other += unreadFileTokens(data)
	case unknownMedia:
		c.other += size/recordingBytesPerToken + 1
	}
}

func (c *Counter) pdf(data string) int64 {
	pages := tokens.Pages(data)
	switch {
	case pages == 0:
		return unreadFileTokens(data)
	case strings.Contains(c.reader.Model, "gemini"):
		return pages * geminiTokensPerPage
	default:
		return pages * tokensPerPage
	}
}

func unreadFileTokens(data string) int64 {
	return max(int64(len(data)/fileBytesPerToken), LeastFileTokens)
}

// image counts an image_url, through which compatible servers also take PDFs, audio and video.
func (c *Counter) image(url, detail string) {
	mediaType, data, isInline := cutDataURL(url)
	isPicture := !isInline || kindOfMedia(mediaType, data, imageMedia) == imageMedia

	switch {
	case isPicture && detail == "low":
		c.other += c.picture(tokens.LowDetail)
	case isInline:
		c.media(url, imageMedia)
	default:
		c.other += c.picture(tokens.Unseen)
	}
}

func (c *Counter) picture(picture tokens.Picture) int64 {
	return c.counting.Image(picture, c.reader.Model)
}
