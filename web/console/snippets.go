package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/weir/weir/views"
)

// keySnippets writes commands that work as pasted into a POSIX shell, whatever the model is called.
func keySnippets(baseURL, secret, model string) views.NewKey {
	key := views.NewKey{Secret: secret, NoModel: model == ""}
	model = cmp.Or(model, "MODEL")
	// A string always encodes.
	quoted, _ := json.Marshal(model)
	body := fmt.Sprintf(`{"model": %s, "usage": {"input_tokens": 1000, "output_tokens": 200}}`, quoted)
	key.Curl = fmt.Sprintf("curl %s -H %s \\\n  -H 'Content-Type: application/json' -d %s",
		shellWord(baseURL+"/v1/consume"), shellWord("Authorization: Bearer "+secret), shellWord(body))

	modelFlag := "--model "
	if strings.HasPrefix(model, "-") {
		modelFlag = "--model="
	}
	key.Replay = fmt.Sprintf("weir replay FILE --key %s %s%s --url %s", secret, modelFlag, shellWord(model), shellWord(baseURL))
	return key
}

var plainWord = regexp.MustCompile(`^[\w./:@-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (s *console) baseURL(v *visit) string {
	return cmp.Or(strings.TrimSuffix(s.PublicURL, "/"), "http://"+v.c.Request().Host)
}
