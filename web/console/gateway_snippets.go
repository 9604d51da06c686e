package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/views"
)

// Cheap built-in models, which the examples use if they can.
const openAIExampleModel, anthropicExampleModel = "gpt-5.4-mini", "claude-haiku-4-5"

// In these, <url>, <key> and <model> stand for quoted strings. The user's header has a line to itself, so that it can be left out.
const (
	openAIPython = `from openai import OpenAI

client = OpenAI(
    base_url=<url>,
    api_key=<key>,
    default_headers={"X-Weir-User": "ana"},
)
reply = client.chat.completions.create(
    model=<model>, messages=[{"role": "user", "content": "Hello"}]
)
print(reply.choices[0].message.content)`

	openAINode = `import OpenAI from "openai";

const client = new OpenAI({
  baseURL: <url>,
  apiKey: <key>,
  defaultHeaders: { "X-Weir-User": "ana" },
});
const reply = await client.chat.completions.create({
  model: <model>,
  messages: [{ role: "user", content: "Hello" }],
});
console.log(reply.choices[0].message.content);`

	openAIGo = `package main

import (
	"context"
	"fmt"
	"log"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

func main() {
	client := openai.NewClient(
		option.WithBaseURL(<url>),
		option.WithAPIKey(<key>),
		option.WithHeader("X-Weir-User", "ana"),
	)
	reply, err := client.Chat.Completions.New(context.Background(), openai.ChatCompletionNewParams{
		Model:    <model>,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Hello")},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Choices[0].Message.Content)
}`

	codexConfig = `model = <model>
model_provider = "weir"

[model_providers.weir]
name = "Weir"
base_url = <url>
env_key = "WEIR_API_KEY"
wire_api = "responses"
http_headers = { "X-Weir-User" = "ana" }`

	anthropicPython = `from anthropic import Anthropic

client = Anthropic(
    base_url=<url>,
    api_key=<key>,
    default_headers={"X-Weir-User": "ana"},
)
reply = client.messages.create(
    model=<model>, max_tokens=1024, messages=[{"role": "user", "content": "Hello"}]
)
print(reply.content[0].text)`

	anthropicNode = `import Anthropic from "@anthropic-ai/sdk";

const client = new Anthropic({
  baseURL: <url>,
  apiKey: <key>,
  defaultHeaders: { "X-Weir-User": "ana" },
});
const reply = await client.messages.create({
  model: <model>,
  max_tokens: 1024,
  messages: [{ role: "user", content: "Hello" }],
});
console.log(reply.content[0].text);`

	anthropicGo = `package main

import (
	"context"
	"fmt"
	"log"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
)

func main() {
	client := anthropic.NewClient(
		option.WithBaseURL(<url>),
		option.WithAPIKey(<key>),
		option.WithHeader("X-Weir-User", "ana"),
	)
	reply, err := client.Messages.New(context.Background(), anthropic.MessageNewParams{
		Model:     <model>,
		MaxTokens: 1024,
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hello"))},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Content[0].Text)
}`

	claudeCodeCommands = `export ANTHROPIC_BASE_URL=<url>
export ANTHROPIC_AUTH_TOKEN=<key>
export ANTHROPIC_CUSTOM_HEADERS='X-Weir-User: ana'
claude`
)

// gatewayExamples has a set for each protocol. models lacks a protocol that no provider speaks.
func gatewayExamples(key policy.Key, baseURL string, models map[policy.Protocol]string) []views.ExampleSet {
	if !slices.Contains(key.Access, policy.AccessGateway) {
		return nil
	}
	fill := func(text string, quote func(string) string, url, model string) string {
		// A key's own user wins, and naming another is refused.
		lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return key.User != "" && strings.Contains(line, "X-Weir-User") })
		return strings.NewReplacer("<url>", quote(url), "<key>", quote(key.Secret), "<model>", quote(model)).Replace(strings.Join(lines, "\n"))
	}
	user := ""
	if key.User == "" {
		user = " Put whoever the call is for in place of ana."
	}
	sdks := func(protocol policy.Protocol, title, url, model string, programs [3]string, installs [3]string) views.ExampleSet {
		set := views.ExampleSet{ID: string(protocol), Title: title}
		if models[protocol] == "" {
			set.Notice = "No provider with a model speaks this protocol yet. These work once the operator has added one."
		}
		for i, language := range [3]string{"Python", "Node", "Go"} {
			set.Examples = append(set.Examples, views.Example{
				ID: set.ID + "-" + strings.ToLower(language), Tab: language, Title: "Make one call",
				Text: fill(programs[i], quoted, url, model), Hint: "First: " + installs[i] + "." + user,
			})
		}
		return set
	}
	model := cmp.Or(models[policy.OpenAI], openAIExampleModel)
	openAI := sdks(policy.OpenAI, "OpenAI’s SDKs and Codex", baseURL+"/v1", model,
		[3]string{openAIPython, openAINode, openAIGo}, [3]string{"pip install openai", "npm install openai", "go get github.com/openai/openai-go/v3"})
	openAI.Examples = append(openAI.Examples, views.Example{
		ID: "codex", Tab: "Codex", Title: "In ~/.codex/config.toml", Text: fill(codexConfig, quoted, baseURL+"/v1", model),
		Hint: "Put the first two lines at the top of the file, and start Codex with the key’s secret in WEIR_API_KEY." + user,
	})
	anthropic := sdks(policy.Anthropic, "Anthropic’s SDKs and Claude Code", baseURL, cmp.Or(models[policy.Anthropic], anthropicExampleModel),
		[3]string{anthropicPython, anthropicNode, anthropicGo},
		[3]string{"pip install anthropic", "npm install @anthropic-ai/sdk", "go get github.com/anthropics/anthropic-sdk-go"})
	anthropic.Examples = append(anthropic.Examples, views.Example{
		ID: "claude-code", Tab: "Claude Code", Title: "In your shell", Text: fill(claudeCodeCommands, shellWord, baseURL, ""), Hint: "Each session counts as one run." + user,
	})
	if openAI.Notice != "" && anthropic.Notice == "" {
		return []views.ExampleSet{anthropic, openAI}
	}
	return []views.ExampleSet{openAI, anthropic}
}
