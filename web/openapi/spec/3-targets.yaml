paths:
  /admin/v1/targets:
    get:
      tags: [Operator]
      operationId: getTargets
      summary: Show each target's health
      description: |-
        Lists the targets of every model that has several, was called in the last 15 minutes, or has one that is down.
        The figures are those of these 15 minutes. Models that share a provider and an upstream name share them too.
      security: [{operatorToken: []}]
      responses:
        "200": {description: The figures of all nodes together., content: {application/json: {schema: {$ref: "#/components/schemas/TargetsReport"}}}}
        default: {$ref: "#/components/responses/Error"}
components:
  schemas:
    ProviderFailure:
      type: string
      enum: [server_error, connection_failed, timed_out, missing_model, throttled, bad_key, forbidden, out_of_money]
    TargetsReport:
      type: object
      required: [counted, targets]
      properties:
        counted: {type: boolean, description: False when Redis did not answer. Only this node's view of what is down is known then.}
        targets:
          type: array
          items:
            type: object
            required: [model, provider, upstream_model, order, weight, status, attempts, errors, throttled, error_rate, passed_over]
            properties:
              model: {type: string}
              provider: {type: string}
              upstream_model: {type: string}
              order: {type: integer}
              weight: {type: integer}
              status: {type: string, enum: [up, degraded, down], description: "Calls pass over none, some or all of its credentials."}
              attempts: {type: integer}
              errors: {type: integer, description: "Attempts that the provider failed, apart from those that it throttled."}
              throttled: {type: integer}
              error_rate: {type: number, description: Errors over attempts.}
              first_byte_median_ms: {type: integer, nullable: true, description: "To within 5%. A reply that is not streamed begins when it is complete."}
              first_byte_p95_ms: {type: integer, nullable: true}
              passed_over:
                type: array
                items:
                  type: object
                  required: [credential, reason, retry_at]
                  properties:
                    credential: {type: string}
                    reason: {$ref: "#/components/schemas/ProviderFailure"}
                    since: {type: string, format: date-time, description: Absent for a credential that the provider refuses.}
                    retry_at: {type: string, format: date-time, description: When a call will try it again.}
    Attempt:
      type: object
      required: [provider, credential, milliseconds]
      properties:
        provider: {type: string}
        credential: {type: string}
        status: {type: integer, description: Absent if the provider did not answer.}
        failure: {$ref: "#/components/schemas/ProviderFailure"}
        milliseconds: {type: integer}
        cost: {type: string, description: "That of what it used before the call moved on. The call's cost includes it."}
        estimated: {type: boolean, description: Set when the provider did not confirm that cost.}
