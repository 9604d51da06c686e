package gateway_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit/webtest"
)

func pdfOf(pages int) string { return "%PDF-1.7\n" + strings.Repeat("<</Type/Page>>\n", pages) }

// countsDocuments has the provider answer each count of tokens so, or fail it if the answer is empty.
func (s *site) countsDocuments(answer string) {
	s.answers(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !isCount(r):
			s.fake.ServeHTTP(w, r)
		case answer == "":
			says(http.StatusNotFound, `{}`)(w, r)
		default:
			says(http.StatusOK, answer)(w, r)
		}
	})
}

func isCount(r *http.Request) bool {
	return strings.HasSuffix(r.URL.Path, "/input_tokens") || strings.HasSuffix(r.URL.Path, ":countTokens")
}

func (s *site) limitInput(amount int) {
	s.t.Helper()
	s.Put(acme+"/limits/input", fmt.Sprintf(`{"scope": "tenant", "meter": "input_tokens", "amount": "%d", "window": "total"}`, amount))
}

// wantHeld checks that a refused call asked for so many tokens, and at most 2,000 more for the rest of its prompt.
func (s *site) wantHeld(answer webtest.Answer, tokens int) {
	s.t.Helper()
	var requested int
	_, err := fmt.Sscan(answer.Want(http.StatusTooManyRequests, "error.limit=input").Get("error.requested"), &requested)
	if err != nil || requested < tokens || requested > tokens+2000 {
		s.t.Errorf("the call needed %d tokens; want about %d (%v)", requested, tokens, err)
	}
}

func TestAnUploadedDocumentIsHeldAtItsSize(t *testing.T) {
	s := start(t)
	s.countsDocuments("")
	report := s.upload(s.key, pdfOf(40)).Want(http.StatusOK).Get("id")
	notes := s.upload(s.key, strings.Repeat(" river", 100_000), asAnthropic...).Want(http.StatusOK).Get("id")
	askClaude := func(part string) webtest.Answer {
		body := `{"model": "c", "max_tokens": 100, "messages": [{"role": "user", "content": [` + part + `]}]}`
		return s.Call(s.key, http.MethodPost, messagesPath, body)
	}
	document := `{"type": "document", "source": {"type": "file", "file_id": "` + notes + `"}}`
	inputFile := `{"type": "input_file", "file_id": "` + report + `"}`

	s.limitInput(50_000)
	s.wantHeld(s.askAboutFile(s.key, report), 120_000)
	s.wantHeld(askClaude(document), 150_000)
	twice := `{"model": "m", "input": [{"role": "user", "content": [` + inputFile + `, ` + inputFile + `]}]}`
	s.wantHeld(s.Call(s.key, http.MethodPost, responsesPath, twice), 242_000)
	line := `"max_tokens": 10, "messages": [{"role": "user", "content": [{"type": "file", "file": {"file_id": "` + report + `"}}]}]`
	s.wantHeld(batchSite{s}.runChats(chatLines(line)), 120_000)

	// A file for a container is not read into the prompt, and no prompt is larger than the window.
	askClaude(`{"type": "container_upload", "file_id": "` + notes + `"}`).Want(http.StatusOK)
	s.Admin(http.MethodPatch, "/models/c", `{"context_window": 60000}`).Want(http.StatusOK)
	s.wantHeld(askClaude(document), 60_000)

	// The provider's own count lets a call through that Weir's measure would refuse.
	s.countsDocuments(`{"input_tokens": 9000}`)
	s.askAboutFile(s.key, report).Want(http.StatusOK)

	s.limitInput(1_000_000)
	before := len(s.requests())
	s.askAboutFile(s.key, report).Want(http.StatusOK)
	if sent := len(s.requests()) - before; sent != 1 {
		t.Errorf("a call that fits made %d requests", sent)
	}
}

func TestTheProviderCountsADocumentThatWeirHasNotSeen(t *testing.T) {
	s := start(t).withGemini()
	const inputFile = `{"type":"input_file","file_url":"https://example.com/report.pdf"}`
	const video = `{"file_data":{"file_uri":"https://example.com/talk.mp4"},"videoMetadata":{"fps":2}}`
	askOpenAI := func() webtest.Answer {
		body := `{"model": "m", "input": [{"role": "user", "content": [{"type": "input_text", "text": "Sum up"}, ` + inputFile + `]}]}`
		return s.Call(s.key, http.MethodPost, responsesPath, body)
	}
	askGemini := func() webtest.Answer {
		return s.gemini("g:generateContent", `{"contents": [{"parts": [{"text": "Sum up"}, `+video+`]}]}`)
	}

	s.limitInput(50_000)
	s.countsDocuments(`{"input_tokens": 80000, "totalTokens": 900000}`)
	s.wantHeld(askOpenAI(), 80_000)
	s.wantSent("/v1/responses/input_tokens", "model=m", "input.0.content=["+inputFile+"]")
	if got := askGemini().Want(http.StatusTooManyRequests).Get("error.message"); !strings.Contains(got, "needs 9000") {
		t.Errorf("the refusal says: %s", got)
	}
	s.wantSent("/v1beta/models/gemini-3-made-up:countTokens", "contents.0.parts=["+video+"]")

	// A provider that cannot count is no reason to refuse the call.
	s.countsDocuments("")
	askOpenAI().Want(http.StatusOK)
	askGemini().Want(http.StatusOK)

	// Nothing is asked when no limit counts the prompt.
	for _, limit := range []string{"input", "budget"} {
		s.Admin(http.MethodDelete, acme+"/limits/"+limit, "").Want(http.StatusNoContent)
	}
	before := len(s.requests())
	askOpenAI().Want(http.StatusOK)
	if slices.ContainsFunc(s.requests()[before:], func(r received) bool { return isCount(r.Request) }) {
		t.Error("the provider was asked to count")
	}
}
