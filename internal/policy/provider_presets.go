package policy

// ProviderPreset is how to reach a well-known provider. Its name is the one that built-in and imported models give.
type ProviderPreset struct {
	Name, Label    string
	Protocol       Protocol
	BaseURL        string
	MaxTokensField string
	// URLPattern stands in for BaseURL where each account has its own.
	URLPattern string
	Keyless    bool
}

// ProviderPresets are in the order that the console offers them.
func ProviderPresets() []ProviderPreset {
	return []ProviderPreset{
		{Name: "openai", Label: "OpenAI", Protocol: OpenAI, BaseURL: "https://api.openai.com/v1"},
		{Name: "anthropic", Label: "Anthropic", Protocol: Anthropic, BaseURL: "https://api.anthropic.com"},
		{Name: "gemini", Label: "Gemini", Protocol: OpenAI, BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai"},
		{Name: "azure", Label: "Azure", Protocol: OpenAI, URLPattern: "https://RESOURCE.openai.azure.com/openai/v1"},
		// DeepSeek and Ollama ignore max_completion_tokens, which would leave their calls without a cap.
		{Name: "deepseek", Label: "DeepSeek", Protocol: OpenAI, BaseURL: "https://api.deepseek.com/v1", MaxTokensField: MaxTokens},
		{Name: "groq", Label: "Groq", Protocol: OpenAI, BaseURL: "https://api.groq.com/openai/v1"},
		{Name: "openrouter", Label: "OpenRouter", Protocol: OpenAI, BaseURL: "https://openrouter.ai/api/v1"},
		{Name: "ollama", Label: "Ollama", Protocol: OpenAI, BaseURL: "http://localhost:11434/v1", MaxTokensField: MaxTokens, Keyless: true},
		{Name: "vllm", Label: "vLLM", Protocol: OpenAI, BaseURL: "http://localhost:8000/v1", Keyless: true},
	}
}
