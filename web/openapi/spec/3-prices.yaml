paths:
  /admin/v1/prices/import:
    post:
      tags: [Operator]
      operationId: importPrices
      summary: Import a LiteLLM or genai-prices file
      description: One edit. A model that the operator set is never changed. The file has at most 8 MiB and 10,000 models.
      security: [{operatorToken: []}]
      parameters:
        - {name: dry_run, in: query, schema: {type: boolean}, description: Answer with the plan and change nothing.}
        - {name: providers, in: query, schema: {type: string}, description: "Only these providers' models, with commas between."}
        - {name: include_suspicious, in: query, schema: {type: boolean}, description: Also import the models that have warnings.}
        - {name: fingerprint, in: query, schema: {type: string}, description: That of a dry run. Any other plan is a conflict.}
      requestBody:
        required: true
        content:
          application/json:
            schema: {description: The file as it is published.}
      responses:
        "200":
          description: What was done, or would be.
          content:
            application/json:
              schema:
                type: object
                required: [format, fingerprint, new, changed, suspicious, unchanged, kept, skipped]
                additionalProperties: false
                properties:
                  format: {type: string, enum: [LiteLLM, genai-prices]}
                  fingerprint: {type: string}
                  new: &changes {type: array, items: {$ref: "#/components/schemas/ModelChange"}}
                  changed: *changes
                  suspicious: {type: array, items: {$ref: "#/components/schemas/ModelChange"}, description: Left out unless include_suspicious is set.}
                  unchanged: {type: integer}
                  kept: {type: array, items: {type: string}, description: Models that the operator set.}
                  skipped:
                    type: array
                    items:
                      type: object
                      required: [name, reason]
                      properties: {name: {type: string}, reason: {type: string}}
        default: {$ref: "#/components/responses/Error"}
components:
  schemas:
    ModelChange:
      type: object
      required: [after]
      additionalProperties: false
      properties:
        before: {$ref: "#/components/schemas/Model"}
        after: {$ref: "#/components/schemas/Model"}
        warnings: {type: array, items: {type: string}}
