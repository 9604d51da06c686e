package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The header must lie within both of these, counted from the start of the file.
const (
	maxHeadLines = 100
	maxHeadBytes = 256 << 10
)

const absent = -1

var separatorLine = regexp.MustCompile(`(?i)^"?sep=([,;|\t])`)

type header struct {
	separator rune
	headings  []string
	positions []int // of each wanted column, or absent
	matched   int
	lastLine  int
	endOffset int
	notes     []string
}

// findHeader takes the line and separator that name the most wanted columns,
// which passes over titles and export details above the table.
func findHeader(head string, columns []Column) (header, error) {
	if strings.TrimSpace(head) == "" {
		return header{}, errors.New("the file is empty")
	}
	if kind := otherFormat(head); kind != "" {
		return header{}, fmt.Errorf("this is %s, not a CSV file; save or export the table as \"CSV UTF-8\"", kind)
	}
	separators := ",;\t"
	if m := separatorLine.FindStringSubmatch(head); m != nil {
		separators = m[1]
	}

	var best header
	offset, lines := 0, 0
	for line := range strings.Lines(head) {
		for _, separator := range separators {
			if h := headerAt(head, offset, separator, columns); h.matched > best.matched {
				best = h
			}
		}
		offset += len(line)
		if lines++; lines == maxHeadLines {
			break
		}
	}
	if best.matched == 0 {
		return header{}, noHeader(head, columns)
	}
	best.lastLine = strings.Count(strings.TrimSuffix(head[:best.endOffset], "\n"), "\n") + 1
	err := best.check(columns)
	return best, err
}

func headerAt(head string, offset int, separator rune, columns []Column) header {
	records := newCSV(strings.NewReader(head[offset:]), separator)
	headings, err := records.Read()
	if err != nil {
		return header{}
	}
	h := header{separator: separator, headings: headings, endOffset: offset + int(records.InputOffset())}
	keys := headingKeys(headings)
	for _, column := range columns {
		position := absent
		if found := column.find(keys); len(found) > 0 {
			position = found[0]
			h.matched++
		}
		h.positions = append(h.positions, position)
	}
	return h
}

// check refuses a missing or doubled column, and notes those passed over.
func (h *header) check(columns []Column) error {
	keys := headingKeys(h.headings)
	for _, column := range columns {
		found := column.find(keys)
		switch {
		case len(found) == 0 && column.Required:
			return fmt.Errorf("line %d: the header has no %s column; name one %s", h.lastLine, column.Name, strings.Join(column.names(), " or "))
		case len(found) < 2:
		case keys[found[0]] == keys[found[1]]:
			return fmt.Errorf("line %d: two columns are named %s; rename or delete one", h.lastLine, quote(h.headings[found[0]]))
		default:
			h.notes = append(h.notes, fmt.Sprintf("Reading %s from the column %s, not %s.",
				column.Name, quote(h.headings[found[0]]), quote(h.headings[found[1]])))
		}
	}
	return nil
}

func (c Column) names() []string { return append([]string{c.Name}, c.Aliases...) }

// find returns the positions of the headings that name c, the best first.
func (c Column) find(keys []string) []int {
	var found []int
	for _, name := range headingKeys(c.names()) {
		for position, key := range keys {
			if key == name && !slices.Contains(found, position) {
				if found = append(found, position); len(found) == 2 {
					return found
				}
			}
		}
	}
	return found
}

// headingKeys reduces headings to their letters and digits, less any remark in
// brackets: "Input Tokens (count)" and "input_tokens" are the same.
func headingKeys(headings []string) []string {
	keys := make([]string, len(headings))
	for i, heading := range headings {
		heading, _, _ = strings.Cut(heading, "(")
		keys[i] = strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, heading)
	}
	return keys
}

// otherFormat names the files that people bring by mistake.
func otherFormat(head string) string {
	starts := func(prefix string) bool { return strings.HasPrefix(head, prefix) }
	switch {
	case starts("PK\x03\x04"):
		return "an .xlsx workbook or another zip file"
	case starts("\xd0\xcf\x11\xe0"):
		return "an .xls workbook"
	case starts("\x1f\x8b"):
		return "a gzip file"
	case starts("PAR1"):
		return "a Parquet file"
	case starts("%PDF"):
		return "a PDF"
	case starts("{"), starts("[{"), starts("[\n"):
		return "JSON"
	case starts("<?xml"), starts("<!"), starts("<html"):
		return "HTML or XML"
	}
	return ""
}

func noHeader(head string, columns []Column) error {
	if strings.ContainsRune(head, 0) {
		return errors.New("this is not UTF-8 text; save it as \"CSV UTF-8\"")
	}
	var required []string
	for _, column := range columns {
		if column.Required {
			required = append(required, column.Name)
		}
	}
	first, _, _ := strings.Cut(strings.TrimSpace(head), "\n")
	return fmt.Errorf("no header in the first %d lines: one must name the columns %s, separated by commas, semicolons or tabs; the file starts with %s",
		maxHeadLines, strings.Join(required, ", "), quote(first))
}
