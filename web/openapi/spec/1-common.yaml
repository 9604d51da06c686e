openapi: 3.0.3
info:
  title: Weir
  version: "1"
  license: {name: Apache-2.0}
  description: |
    Weir keeps LLM spend inside its limits. Programs ask the enforcement API before and after each
    model call; operators and tenants' admins set the limits and read the usage through the admin API.

    - Money is a decimal string of US dollars, exact to nine places. On input a JSON number is read exactly too.
    - Times are RFC 3339. A bare date is midnight in the tenant's time zone. Ranges include `from` and exclude `to`.
    - An absent or null value means no limit, and 0 means none allowed.
    - An unknown field or a value out of range is a 400 that names the field.
    - What belongs to another tenant is a 404, exactly as if it did not exist.
    - A `PUT` creates or replaces, so a field that is left out goes back to its default. What a `GET` answers can be put
      back unchanged. Nothing can be renamed.
    - When a write returns, every node enforces it. While Redis is down, a write takes a little over two seconds.
    - A write that cannot check `If-Match`, such as an import, refuses that header with a 400.
servers:
  - url: /
security:
  - key: []
tags:
  - {name: Enforcement, description: For keys with enforce access.}
  - name: Gateway
    description: |-
      For keys with gateway access, sent as a bearer token or wherever the protocol's SDKs put theirs. Bodies and
      replies are the provider's own, and a body may have 32 MiB. Weir's own errors have the form that those SDKs read.

      **The estimate.** Weir holds the prompt, and the output cap for each of up to 128 choices.

      | Part | Is counted |
      |---|---|
      | Text and tools, for a model with an `encoding` | With that tokenizer, offline |
      | The same for other models | At 1.5 times what `o200k_base` counts. Anthropic's tools add 800 tokens. |
      | Tools with `defer_loading` | Once the conversation has loaded them |
      | Images | By their size in pixels. One given by URL is taken to be large. On Gemini's routes, 1,120 tokens since Gemini 3. |
      | PDFs | At 3,000 tokens a page, or 1,120 for Gemini, for up to 1,000 pages |
      | Other files | A token for every 40 bytes of base64, and at least 2,000. A text file takes one for every 5. |
      | A document that is named by its id or URL | As Weir measured it at its upload, or else as OpenAI or Google counts it. Failing both, at a few thousand tokens. |
      | Audio, video and other base64 | A token for every 500 bytes |
      | A prompt that may be written to the provider's cache | At the price of a cache write |
      | A call that continues a stored conversation | With the tokens of the conversation so far |
      | An audio file to transcribe | In whole seconds, by its frames. What cannot be read counts at 6 kbit/s. |
      | A text to speak | In characters |
      | An image to edit, or a mask | At 7,000 tokens |
      | Reasoning, images, searches and containers | As units. A tool counts its `max_uses`, or else once. |

      **The output cap.** A request without a cap stays without one when the hold covers the model's maximum, or when
      nothing limits its output. Under a lowered cap, a thinking budget is lowered to three quarters of it. Claude's
      is turned off at a cap of 1,024 tokens or less, and Gemini's stays at the least that its model takes.
      A prompt counts as too long if it leaves less than 4,096 tokens or a fiftieth
      of the window, whichever is less. When only open holds are in its way, a call by a coding agent waits up to
      30 seconds for them, unless it sends `X-Weir-Max-Wait`.

      **The bill.** A container is billed once, because replies do not say how long it ran. The image tool is billed at
      the prices of its own model. The hold covers each advisor and image tool on offer, and one whose model the caller
      may not use is withheld. A second model with no price is booked as a part of the main call, as an estimate. An
      Anthropic refusal before any output is free, except in the categories `bio`, `frontier_llm` and
      `reasoning_extraction`, and in one that Weir does not know.

      **Streams.** A keep-alive is a `ping` event on `/v1/messages`, a `keepalive` event for Codex, and otherwise a
      comment line. A stream that the provider ends in mid-answer gets the protocol's error event. A reply above 1 MiB
      is passed on as it arrives. Only the account that made OpenAI's encrypted reasoning can read it, so for 90 days a
      turn that carries some goes to the same credential.

      **Refused requests.**

      - OpenRouter's `models`, because Weir would not see what they spend.
      - A field that Weir reads, given twice or in another letter case, because servers differ on which one counts.
      - A file that another tenant made through Weir, or a response, thread, item or container that it made in the last
        90 days. For a key that is bound to a user or a team, also one that was made for another.
      - While Postgres is down, a stored item whose owner Redis does not know, with a 503. Redis knows those made during
        the outage, and each tenant's latest 50,000 of the last 7 days.
  - {name: Operator, description: "Models, plans and tenants."}
  - {name: Tenant policy, description: For the operator and the tenant's keys with admin access.}
  - {name: Directory, description: "SCIM 2.0, for keys with scim access. Groups are teams. Errors have SCIM's form."}
  - {name: Usage, description: "What was used, held and refused."}
  - {name: Alerts, description: "Channels, what has fired, and its deliveries."}
  - {name: Service, description: "Health, metrics and this document."}
paths:
  /healthz:
    get:
      tags: [Service]
      operationId: getHealth
      summary: Whether the process lives
      security: []
      responses:
        "200": {description: It does.}
  /readyz:
    get:
      tags: [Service]
      operationId: getReadiness
      summary: Whether this node can decide calls
      description: >-
        A node is ready when it has read the policy, Redis has just decided a made-up call, and it is not stopping. It
        stays ready while Postgres is down, because it can still decide.
      security: []
      responses:
        "200": {description: It can.}
        "503": {description: It cannot. The error's message gives the cause.}
  /metrics:
    get:
      tags: [Service]
      operationId: getMetrics
      summary: Prometheus metrics
      security: [{metricsToken: []}, {operatorToken: []}]
      responses:
        "200": {description: The metrics in Prometheus's text format.}
        default: {$ref: "#/components/responses/Error"}
  /debug/pprof/{name}:
    get:
      tags: [Service]
      operationId: getProfile
      summary: A Go profile of this node
      security: [{operatorToken: []}]
      parameters:
        - {name: name, in: path, required: true, description: "`profile` is CPU time.", schema: {enum: [profile, heap, allocs, goroutine], type: string}}
        - {name: seconds, in: query, description: "How long to watch. A CPU profile takes 30 by default.", schema: {type: integer, minimum: 1, maximum: 300}}
      responses:
        "200": {description: The profile in pprof's format.}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      tags: [Service]
      operationId: getOpenAPIYAML
      summary: This document as YAML
      security: []
      responses:
        "200": {description: The document.}
  /openapi.json:
    get:
      tags: [Service]
      operationId: getOpenAPIJSON
      summary: This document as JSON
      security: []
      responses:
        "200": {description: The document.}
components:
  securitySchemes:
    key:
      type: http
      scheme: bearer
      description: The secret of a tenant's key.
    operatorToken:
      type: http
      scheme: bearer
      description: The value of WEIR_OPERATOR_TOKEN.
    metricsToken:
      type: http
      scheme: bearer
      description: The value of WEIR_METRICS_TOKEN.
  parameters:
    Tenant:
      {name: tenant, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    Name:
      {name: name, in: path, required: true, description: Percent-encoded., schema: {$ref: "#/components/schemas/Name"}}
    Cursor:
      {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
    PageSize:
      name: limit
      in: query
      description: The most items on the page.
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
  requestBodies:
    MergePatch:
      required: true
      description: A JSON merge patch (RFC 7396) of the resource. Null clears a field, and a list is replaced whole.
      content:
        application/merge-patch+json: {schema: {type: object}}
        application/json: {schema: {type: object}}
  responses:
    Error:
      description: The request failed, and changed nothing.
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
    Deleted:
      description: Deleted.
  schemas:
    Name:
      type: string
      minLength: 1
      maxLength: 256
      description: UTF-8 text of up to 256 bytes, without NUL.
    Text: {type: string, maxLength: 256}
    Decimal:
      type: string
      pattern: '^-?[0-9]+(\.[0-9]+)?$'
      example: "0.0125"
      description: An exact number. Money is in US dollars.
    Count: {type: integer, format: int64, minimum: 0, maximum: 1000000000000}
    Time: {type: string, format: date-time}
    ResetsAt: {type: string, format: date-time, nullable: true, description: Absent or null when it never resets.}
    Next: {type: string, nullable: true, description: "The cursor of the next page, or null on the last."}
    Features:
      type: object
      maxProperties: 100
      additionalProperties: {type: boolean}
      description: >-
        Switches that Weir hands to the caller, by name. A tier's override the plan's, except that one which the plan
        turns off stays off.
      example: {ads: true}
    ErrorCode:
      type: string
      enum: [invalid_request, context_window_exceeded, unknown_model, unknown_team, unauthorized, forbidden, model_not_allowed,
             not_found, method_not_allowed, conflict, precondition_failed, request_too_large, rate_limited, quota_exceeded,
             step_limit_exceeded, run_stopped, over_capacity, provider_error, unavailable, internal]
    Failure:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Error"}
    Error:
      type: object
      description: The fields from `limit` on are set when a limit refused the call.
      required: [code, message, retryable, trace_id]
      properties:
        code: {$ref: "#/components/schemas/ErrorCode"}
        message: {type: string}
        retryable: {type: boolean}
        trace_id: {type: string, description: Finds the request in the log and among the refusals.}
        field: {type: string, description: The input at fault., example: "limits[2].amount"}
        limit: {type: string, description: "NAME, tier.TIER.NAME or plan.NAME."}
        subject: {type: string, example: "user:ana"}
        meter: {$ref: "#/components/schemas/Meter"}
        amount: {$ref: "#/components/schemas/Decimal"}
        used: {$ref: "#/components/schemas/Decimal"}
        held: {$ref: "#/components/schemas/Decimal"}
        requested: {$ref: "#/components/schemas/Decimal"}
        resets_at: {$ref: "#/components/schemas/ResetsAt"}
