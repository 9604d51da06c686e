{{define "plain entry columns" -}}
    {{list .Names}}, tags, call_id, step, at, booked_at, metered, price_id, kind, reason, author, service_tier,
    {{list .Amounts}}, reasoning_tokens, audio_input_tokens, audio_output_tokens
{{- end}}

{{define "rollup names"}}{{list .UserNames}}, {{list .TeamNames}}{{end}}

{{define "rollup columns" -}}
    tenant_id, level, start, {{template "rollup names" .}}, unit, quantity, {{list .Amounts}}
{{- end}}

{{define "add on conflict" -}}
    ON CONFLICT (tenant_id, level, start, {{template "rollup names" .}}, unit) DO UPDATE SET
        quantity = r.quantity + excluded.quantity, {{each "%s = r.%s + excluded.%s" .Amounts}}
{{- end}}

{{define "is not zero"}}((quantity, {{list .Amounts}}) <> (0, {{each "0" .Amounts}})){{end}}
