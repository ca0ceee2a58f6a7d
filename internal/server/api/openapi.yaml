openapi: 3.1.0
info:
  title: toolpool
  version: "1"
  description: |
    Run tool calls and agents on a pool of workers. A tool's failure is a result, under status 200.
    Any other status means that the request itself failed. Fields that end in _ns are nanoseconds.

    A token that is wrong, expired or revoked gets 401. One that lacks the right, or names another scope
    or a tool outside its patterns, gets 403. What another scope has is 404. A scoped token's ids and
    thread names come back in a longer form, and both forms work in every route.
servers: [{url: "http://127.0.0.1:8080"}]
security: [{token: []}]

paths:
  /v1/me:
    get:
      operationId: readMe
      summary: What this token may do. The server's own token has every right, and no name.
      responses:
        "200":
          description: The token.
          content:
            application/json:
              schema:
                type: object
                required: [can]
                properties:
                  name: {type: string}
                  scope: {type: string, description: The one tenant that it can see and act for.}
                  can: {type: array, items: {enum: [call, read, approve, admin]}}
                  tools: {type: array, items: {type: string}, description: "Patterns for the tools that it may use, if not all."}
                  expires: {$ref: "#/components/schemas/Time"}
        default: {$ref: "#/components/responses/Error"}
  /v1/tools:
    get:
      operationId: listTools
      summary: Every known tool with its queue or, in a provider's format, those to offer a model.
      parameters:
        - {name: format, in: query, schema: {enum: [openai, anthropic]}}
      responses:
        "200":
          description: The tools, by name.
          content:
            application/json:
              schema:
                type: object
                required: [tools]
                properties:
                  tools:
                    type: array
                    items:
                      anyOf:
                        - $ref: "#/components/schemas/Tool"
                        - {title: OpenAITool, type: object, required: [type, function]}
                        - {title: AnthropicTool, type: object, required: [name, input_schema]}
        default: {$ref: "#/components/responses/Error"}
  /v1/workers:
    get:
      operationId: listWorkers
      summary: The live workers. A scoped token is refused.
      responses:
        "200":
          description: The workers, by id.
          content:
            application/json:
              schema: {type: object, required: [workers], properties: {workers: {type: array, items: {$ref: "#/components/schemas/Worker"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/pool:
    get:
      operationId: readPool
      summary: The pool's name, settings, format and size. A scoped token gets no size.
      responses:
        "200":
          description: The pool.
          content:
            application/json:
              schema:
                type: object
                required: [name, settings, format]
                properties:
                  name: {type: string}
                  settings: {type: object}
                  format: {type: integer, description: The format of the stored data. `orchestrator pool --upgrade` raises it.}
                  calls: {type: integer}
                  bytes: {type: integer, description: "What calls, results and runs take of the size budget."}
                  run_bytes: {type: integer, description: The runs' part of that.}
                  receipt_bytes: {type: integer, description: "What the receipts of trimmed calls take, outside the budget."}
        default: {$ref: "#/components/responses/Error"}

  /v1/calls:
    post:
      operationId: submitCalls
      summary: Run calls in parallel, and give their results in call order.
      description: |
        A call that awaits approval comes back pending. Calls go on if the client leaves.
        A query parameter wins over the body's field of that name.
      parameters:
        - {name: Prefer, in: header, description: "With `processing`, the server sends 102 at least every 20 s until it answers.", schema: {type: string}}
        - {name: id, in: query, schema: {$ref: "#/components/schemas/Name"}}
        - {name: scope, in: query, schema: {type: string}}
        - {name: meta, in: query, description: KEY=VALUE, schema: {type: array, items: {type: string}}}
        - {name: wait, in: query, schema: {type: boolean, default: true}}
        - {name: deadline, in: query, schema: {type: string}}
        - {name: no_cache, in: query, schema: {type: boolean}}
        - {name: thread, in: query, schema: {type: string}}
        - {name: priority, in: query, schema: {$ref: "#/components/schemas/Priority"}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - $ref: "#/components/schemas/Batch"
                - title: Batches
                  description: "Independent batches, with 4,096 calls in all. It needs `Accept: application/x-ndjson`, and takes no query."
                  type: object
                  required: [batches]
                  additionalProperties: false
                  properties:
                    batches: {type: array, items: {$ref: "#/components/schemas/Batch"}}
                - {title: ProviderMessage, type: object, description: "An assistant message or a whole response, as it is. Its own id is ignored."}
                - {type: array, items: {$ref: "#/components/schemas/ToolCall"}}
      responses:
        "200":
          description: One result for each call.
          content:
            application/x-ndjson:
              schema: {$ref: "#/components/schemas/Line"}
            application/json:
              schema:
                type: object
                required: [id, results]
                properties:
                  id: {type: string, description: The batch's id.}
                  results: {type: array, items: {$ref: "#/components/schemas/Result"}}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listCalls
      summary: The newest, or the oldest, calls that match every filter.
      parameters:
        - {name: run, in: query, schema: {$ref: "#/components/schemas/Name"}}
        - {name: tool, in: query, schema: {$ref: "#/components/schemas/Name"}}
        - {name: key, in: query, schema: {type: array, items: {$ref: "#/components/schemas/Key"}}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
        - {name: kind, in: query, schema: {$ref: "#/components/schemas/Kind"}}
        - {name: scope, in: query, schema: {type: string}}
        - {name: meta, in: query, description: "KEY=VALUE. With several, all must match.", schema: {type: array, items: {type: string}}}
        - {name: thread, in: query, schema: {type: string}}
        - {name: unresolved, in: query, description: Only unknown outcomes that nobody has resolved., schema: {type: boolean}}
        - {name: since, in: query, description: "An RFC 3339 time, or an age such as 15m.", schema: {type: string}}
        - {name: until, in: query, description: As since., schema: {type: string}}
        - {name: keep, in: query, description: Which the page holds if more match than its limit., schema: {enum: [oldest, newest], default: newest}}
        - {name: order, in: query, description: Which come first within the page., schema: {enum: [oldest, newest], default: oldest}}
        - {name: before, in: query, description: From the last page., schema: {$ref: "#/components/schemas/Key"}}
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of calls.
          content:
            application/json:
              schema:
                type: object
                required: [calls]
                properties:
                  calls: {type: array, items: {$ref: "#/components/schemas/Record"}}
                  before: {type: string, description: Present if older calls match too.}
                  since: {type: string, description: "With keep=oldest, present if newer calls match too. Pass it back for them."}
        default: {$ref: "#/components/responses/Error"}
  /v1/calls/{key}:
    parameters: [$ref: "#/components/parameters/key"]
    get:
      operationId: readCall
      summary: One call's whole life.
      responses: {"200": {$ref: "#/components/responses/Life"}, default: {$ref: "#/components/responses/Error"}}
  /v1/calls/{key}/cancel:
    parameters: [$ref: "#/components/parameters/key"]
    post:
      operationId: cancelCall
      summary: End a call, and stop its tool. A finished call keeps its result.
      responses: {"200": {$ref: "#/components/responses/Life"}, default: {$ref: "#/components/responses/Error"}}
  /v1/calls/{key}/approve:
    parameters: [$ref: "#/components/parameters/key"]
    post:
      operationId: approveCall
      summary: Let a held call run.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: {by: {type: string}, args: {type: object, description: Replaces the call's arguments.}}
      responses: {"200": {$ref: "#/components/responses/Life"}, default: {$ref: "#/components/responses/Error"}}
  /v1/calls/{key}/reject:
    parameters: [$ref: "#/components/parameters/key"]
    post:
      operationId: rejectCall
      summary: End a held call as denied.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: {by: {type: string}, reason: {type: string, description: For the model to read.}}
      responses: {"200": {$ref: "#/components/responses/Life"}, default: {$ref: "#/components/responses/Error"}}
  /v1/calls/{key}/complete:
    parameters: [$ref: "#/components/parameters/key"]
    post:
      operationId: completeCall
      summary: Give a parked call its result.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                by: {type: string}
                content: {type: string, description: The result. Give either this or error.}
                error: {type: string, description: "Ends the call as failed, with this message."}
      responses: {"200": {$ref: "#/components/responses/Life"}, default: {$ref: "#/components/responses/Error"}}
  /v1/callbacks/{token}:
    parameters: [{name: token, in: path, required: true, description: What the call's try was given., schema: {type: string}}]
    post:
      operationId: callBack
      summary: Give a call its result, with no token but its own. It is safe to repeat.
      security: []
      parameters:
        - {name: error, in: query, description: "Makes it a failure of this kind, whose message is the body.", schema: {$ref: "#/components/schemas/Kind"}}
      requestBody:
        description: The result's content, as text of any type.
        content: {text/plain: {schema: {type: string}}}
      responses:
        "200": {description: "It is the result, or a repeat.", content: {application/json: {schema: {$ref: "#/components/schemas/Callback"}}}}
        "202": {description: "It came late, and is kept as a note.", content: {application/json: {schema: {$ref: "#/components/schemas/Callback"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/calls/{key}/resolve:
    parameters: [$ref: "#/components/parameters/key"]
    post:
      operationId: resolveCall
      summary: Record whether a call that ended as outcome_unknown took effect. The result stands.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [happened]
              properties: {happened: {type: boolean}, note: {type: string, description: "At most 4,000 bytes."}, by: {type: string}}
      responses: {"200": {$ref: "#/components/responses/Life"}, default: {$ref: "#/components/responses/Error"}}
  /v1/calls/{key}/replay:
    parameters: [$ref: "#/components/parameters/key"]
    post:
      operationId: replayCall
      summary: Run a finished call again, past the cache.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                allow_writes: {type: boolean, description: Needed unless the tool is read-only.}
                id: {$ref: "#/components/schemas/Name", description: Names the new call's batch. Asking again under it runs nothing twice.}
                priority: {$ref: "#/components/schemas/Priority"}
                wait: {type: boolean, default: true}
      responses:
        "200": {description: The new call., content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs:
    post:
      operationId: startRun
      summary: Start a run of the server's agent, in the background.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [prompt]
              additionalProperties: false
              properties:
                prompt: {type: string}
                id: {$ref: "#/components/schemas/Name", description: One that is taken is a conflict.}
                thread: {$ref: "#/components/schemas/Name", description: A conversation to continue.}
                priority: {$ref: "#/components/schemas/Priority"}
                scope: {type: string}
                meta: {$ref: "#/components/schemas/Meta"}
      responses: {"202": {$ref: "#/components/responses/Run"}, default: {$ref: "#/components/responses/Error"}}
    get:
      operationId: listRuns
      summary: Agent runs, the newest first.
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/RunStatus"}}
        - {name: scope, in: query, schema: {type: string}}
        - {name: meta, in: query, description: "KEY=VALUE. With several, all must match.", schema: {type: array, items: {type: string}}}
        - {name: thread, in: query, schema: {$ref: "#/components/schemas/Name"}}
        - {name: before, in: query, description: From the last page., schema: {$ref: "#/components/schemas/Name"}}
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of runs.
          content:
            application/json:
              schema:
                type: object
                required: [runs]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/RunInfo"}}
                  before: {type: string, description: Present if older runs match too.}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: readRun
      summary: A run with its conversation.
      responses: {"200": {$ref: "#/components/responses/Run"}, default: {$ref: "#/components/responses/Error"}}
    delete:
      operationId: deleteRun
      summary: Remove a finished run or batch, with its calls. It first waits until the newest call is a lease old.
      responses:
        "200":
          description: It is gone. Its forks stay.
          content:
            application/json:
              schema: {type: object, required: [run, status], properties: {run: {type: string}, status: {const: deleted}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}/fork:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: forkRun
      summary: Start a run that begins with this one's turns, in the background. It repeats no side effect unasked.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [turn]
              additionalProperties: false
              properties:
                turn: {type: integer, minimum: 0, description: "The first turn to make anew, counted as in keys."}
                id: {$ref: "#/components/schemas/Name"}
                prompt: {type: string, description: "At turn 0 it replaces the prompt. Later, it is one more message."}
                system: {type: string}
                model: {type: string, description: "The model or a fallback of the run's agent, or of the server's."}
                priority: {$ref: "#/components/schemas/Priority"}
      responses: {"202": {$ref: "#/components/responses/Run"}, default: {$ref: "#/components/responses/Error"}}
  /v1/runs/{id}/events:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: followRun
      summary: A run as server-sent events, from its start or after Last-Event-ID.
      parameters:
        - {name: Last-Event-ID, in: header, schema: {type: string}}
      responses:
        "200":
          description: The data of each event is a RunEvent. The stream ends after done.
          content: {text/event-stream: {schema: {$ref: "#/components/schemas/RunEvent"}}}
        "204": {description: The client has had the done event already.}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}/cancel:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: cancelRun
      summary: End a run or a batch, with its calls.
      responses:
        "200":
          description: The results of the calls that this ended.
          content:
            application/json:
              schema: {type: object, required: [results], properties: {results: {type: array, items: {$ref: "#/components/schemas/Result"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}/resume:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: resumeRun
      summary: Go on with a failed, paused or interrupted run, in the background. Any other is left as it is.
      responses: {"202": {$ref: "#/components/responses/Run"}, default: {$ref: "#/components/responses/Error"}}

  /mcp:
    post:
      operationId: mcp
      summary: The pool's tools, as an MCP server over streamable HTTP.
      parameters:
        - {name: Toolpool-Scope, in: header, schema: {type: string}}
        - {name: Toolpool-Meta, in: header, description: "As in a URL's query: user=ada&plan=pro", schema: {type: string}}
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: JSON-RPC messages., content: {text/event-stream: {}}}
        "202": {description: A notification was taken.}
        default: {description: "An error, of this API or of the MCP transport."}
  /sign-in:
    get:
      operationId: signIn
      summary: Give a browser the cookie that stands in for the token.
      security: [{link: []}, {token: []}]
      responses:
        "303": {description: On to the console.}
        default: {$ref: "#/components/responses/Error"}
  /:
    get:
      operationId: console
      summary: The console.
      responses:
        "200": {description: Its page., content: {text/html: {}}}
        default: {$ref: "#/components/responses/Error"}
  /console/{file}:
    parameters: [{name: file, in: path, required: true, schema: {type: string}}]
    get:
      operationId: consoleFile
      summary: A script, style sheet or image of the console.
      responses:
        "200": {description: The file., content: {"*/*": {}}}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      operationId: describe
      summary: This file.
      responses:
        "200": {description: The file., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: healthy
      summary: Whether the process lives.
      security: []
      responses:
        "200": {description: It does., content: {text/plain: {}}}
  /metrics:
    get:
      operationId: metrics
      summary: The server's and the pool's metrics, for Prometheus.
      responses:
        "200": {description: The metrics., content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      operationId: ready
      summary: Whether the server can take requests.
      security: []
      responses:
        "200": {description: It can., content: {text/plain: {}}}
        "503": {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    link: {type: apiKey, in: query, name: token}

  parameters:
    key: {name: key, in: path, required: true, schema: {$ref: "#/components/schemas/Key"}}
    id: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}

  responses:
    Life: {description: The call as it now stands., content: {application/json: {schema: {$ref: "#/components/schemas/Life"}}}}
    Run: {description: The run as it now stands., content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
    Error:
      description: The request failed.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [kind, message]
                properties:
                  kind: {type: string, description: "The status in words, such as bad_request or conflict."}
                  message: {type: string}

  schemas:
    Name: {type: string, pattern: "^[A-Za-z0-9_-]{1,64}$"}
    Key: {type: string, description: run.turn.index, examples: [r8k2.0.1]}
    Meta: {type: object, additionalProperties: {type: string}}
    Time: {type: string, format: date-time}
    Status: {enum: [ok, error, pending]}
    State: {enum: [queued, running, retrying, held, parked]}
    Priority: {enum: [high, normal, low], description: Which of the calls that wait for a tool go first. An answer leaves out normal.}
    Progress: {type: object, description: A tool's last report., properties: {message: {type: string}, done: {type: number}, total: {type: number}}}
    Reason:
      description: Why a call waits. More workers help only with the first three.
      enum: [slots, share, no_worker, serial, scope_concurrency, fleet_concurrency, scope_rate, rate, cool_off, retry, paused, no_scheduler, max_sessions]
    RunStatus: {enum: [running, interrupted, paused, ok, error, cancelled]}
    Kind:
      enum: [invalid_args, unknown_tool, denied, not_found, timeout, rate_limited, unavailable, bad_output, failed, cancelled, outcome_unknown, session_lost]

    Tool:
      type: object
      required: [name, description, parameters, effect, workers, backlog]
      properties:
        name: {type: string}
        description: {type: string}
        parameters: {type: object, description: The JSON Schema of the arguments.}
        output: {description: The JSON Schema of a result's value.}
        effect: {enum: [read_only, idempotent, side_effects]}
        timeout_ns: {type: integer}
        deadline_ns: {type: integer}
        concurrency: {type: integer}
        fleet_concurrency: {type: integer}
        rate: {type: object}
        serial: {type: string}
        scope_concurrency: {type: integer}
        scope_rate: {type: object}
        session: {type: string}
        session_kind: {type: string}
        session_idle_ns: {type: integer}
        max_sessions: {type: integer}
        retry: {type: object}
        cache_ns: {type: integer}
        cache_per_run: {type: boolean}
        version: {type: string}
        invalidates: {type: array, items: {type: string}}
        on_demand: {type: boolean}
        approval: {type: boolean}
        callback: {type: boolean}
        return_direct: {type: boolean, description: "A LangChain agent ends its run with this tool's result."}
        workers: {type: integer, description: "A tool is on offer if this is not 0, or if it is on_demand."}
        slots: {type: integer}
        paused: {type: boolean}
        backlog: {type: integer}
        running: {type: integer}
        parked: {type: integer, description: The calls that await a callback. They are neither backlog nor running.}
        oldest_wait_ms: {type: number}
        waits_for:
          type: object
          description: The backlog, counted by reason.
          propertyNames: {$ref: "#/components/schemas/Reason"}
          additionalProperties: {type: integer}
        disagree: {type: boolean, description: The live workers have different specs of the tool.}
        unavailable: {type: string, description: Why a live worker that has the tool cannot run it. It is set only if no other serves the tool.}
        dropped: {type: boolean, description: "No live worker declares the tool, though one has at least half of the tools that it was served with."}
    Worker:
      type: object
      required: [id, tools]
      properties:
        id: {type: string}
        host: {type: string}
        pid: {type: integer}
        started: {$ref: "#/components/schemas/Time"}
        draining: {type: boolean}
        slots: {type: integer, description: "The most calls that it runs at once, over all its tools, if it has such a limit."}
        tools:
          type: object
          additionalProperties: {type: object, properties: {total: {type: integer}, busy: {type: integer}, stuck: {type: integer}, quick: {type: boolean}}}
        unavailable:
          type: object
          description: For each tool whose calls this worker is not taking now, the reason.
          additionalProperties: {type: string}
        denied: {type: array, items: {type: string}, description: The tools that this worker's config denies.}

    ToolCall:
      type: object
      description: "The shapes of OpenAI, Anthropic and LangChain are taken too."
      properties:
        id: {type: string, description: Returns as tool_call_id.}
        name: {type: string}
        args: {}
    Batch:
      type: object
      required: [calls]
      additionalProperties: false
      properties:
        calls: {type: array, maxItems: 4096, items: {$ref: "#/components/schemas/ToolCall"}}
        id: {$ref: "#/components/schemas/Name", description: The same batch under the same id attaches. Other calls under it are a conflict.}
        scope: {type: string, description: The tenant.}
        meta: {$ref: "#/components/schemas/Meta"}
        wait: {type: boolean, default: true}
        deadline: {type: string, description: "For each call, queue wait included.", examples: [30s]}
        no_cache: {type: boolean}
        priority: {$ref: "#/components/schemas/Priority"}
        thread: {type: string, description: "The conversation that the calls belong to: any text of up to 256 bytes."}
        wait_for_approval: {type: boolean, description: Waits for a held call too.}
        first: {type: integer, minimum: 0, description: "The index of the first call, for a batch that is sent in parts. It needs `id`, and `Accept: application/x-ndjson`."}
    Line:
      description: One line of a streamed answer. An empty object only keeps the connection alive.
      type: object
      properties:
        batch: {type: integer, description: "The place in `batches`, or 0."}
        index: {type: integer, description: "The call's index in its batch, as in its key."}
        stored: {const: true, description: The broker has every call of the batch.}
        id: {type: string, description: "The batch's id, beside `stored`."}
        progress: {$ref: "#/components/schemas/Progress"}
        result: {$ref: "#/components/schemas/Result"}
        error: {type: object, description: Ends this batch alone., properties: {kind: {type: string}, message: {type: string}}}
        status: {type: integer, description: "Beside `error`, the status that the batch would have got alone."}
    Callback:
      type: object
      required: [key, outcome, message]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        outcome: {enum: [accepted, repeated, late]}
        message: {type: string}
    CallError:
      type: object
      required: [kind, message]
      properties:
        kind: {$ref: "#/components/schemas/Kind"}
        message: {type: string}
        no_effect: {type: boolean}
        retry_after_ns: {type: integer}
        detail: {type: string}
    Result:
      type: object
      required: [key, tool_call_id, name, status, content]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        tool_call_id: {type: string}
        name: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        state: {$ref: "#/components/schemas/State"}
        content: {type: string, description: Text for the model.}
        value: {description: Structured output.}
        parts:
          type: array
          items: {type: object, properties: {media_type: {type: string}, name: {type: string}, data: {type: string, contentEncoding: base64}}}
        artifact: {description: Not for the model.}
        error: {$ref: "#/components/schemas/CallError"}
        attempts: {type: integer}
        cached: {type: boolean}
        cache: {enum: [hit, miss, joined, bypassed]}
        worker: {type: string}
        recorded: {$ref: "#/components/schemas/Key", description: The call from which a fork took this result. None was then made under key.}
        queued_ms: {type: number}
        ran_ms: {type: number}
    Record:
      $ref: "#/components/schemas/Result"
      properties:
        args: {}
        scope: {type: string}
        meta: {$ref: "#/components/schemas/Meta"}
        thread: {type: string}
        replay_of: {$ref: "#/components/schemas/Key"}
        fork_of: {type: string, description: "The parent of the run that made the call or the one that it replays, if that is a fork."}
        may_repeat: {$ref: "#/components/schemas/Key", description: "A fork's call, if this one was held because it may be the same."}
        happened: {type: boolean, description: "Whether a failed call took effect, once it is resolved or a late answer is a success."}
        priority: {$ref: "#/components/schemas/Priority"}
        submitted: {$ref: "#/components/schemas/Time"}
        finished: {$ref: "#/components/schemas/Time"}
    Life:
      $ref: "#/components/schemas/Record"
      required: [events]
      properties:
        asked: {description: "The arguments as they were submitted, if args differ."}
        approval: {type: boolean, description: "The call is held for approval, or was."}
        edited: {type: boolean, description: Its approver changed the arguments.}
        due: {$ref: "#/components/schemas/Time"}
        waits_for: {$ref: "#/components/schemas/Reason"}
        serial: {type: string, description: Its key under its tool's serial setting.}
        session: {type: string, description: The name of its session.}
        progress: {$ref: "#/components/schemas/Progress"}
        events:
          description: Of its checkpoints, only the last is listed.
          type: array
          items:
            type: object
            required: [type]
            properties:
              type: {enum: [approved, started, checkpoint, parked, failed, finished, late, resolved]}
              time: {$ref: "#/components/schemas/Time"}
              try: {type: integer}
              drained: {type: integer, description: How many of the tries a stopping worker cut short. They use up no attempt.}
              worker: {type: string}
              error: {$ref: "#/components/schemas/CallError"}
              handover: {type: string, description: The start of what a parked try answered.}
              checkpoint: {description: "The tool's own state, for the next try."}
              progress: {$ref: "#/components/schemas/Progress"}
              by: {type: string, description: "Who decided, as the client said."}
              by_token: {type: string, description: The name of the token with which they did.}
              happened: {type: boolean}
              note: {type: string}
              args: {}
              result: {$ref: "#/components/schemas/Result"}

    Message:
      type: object
      required: [role]
      properties:
        role: {enum: [user, assistant, tool]}
        content: {type: string}
        calls: {type: array, items: {$ref: "#/components/schemas/ToolCall"}}
        model: {type: string}
        raw: {description: The provider's own state.}
        tokens: {type: object}
        result: {$ref: "#/components/schemas/Result"}
        placeholder: {type: boolean, description: This tool message stands in for a call that has gone to the background. Its result is pending.}
        late: {type: boolean, description: "This tool message has the result of a call that had a placeholder, and answers no call of the turn before it."}
        unwrapped: {type: boolean, description: This tool message is for a call whose run ended without it. No agent middleware has seen its result.}
    Outcome:
      type: object
      properties:
        status: {$ref: "#/components/schemas/RunStatus"}
        answer: {type: string}
        value: {description: "The answer as JSON, under an output schema."}
        error: {type: string}
        held: {type: array, items: {type: object}, description: The calls that a paused run waits for.}
        usage: {type: object}
    RunInfo:
      $ref: "#/components/schemas/Outcome"
      required: [run, status]
      properties:
        run: {$ref: "#/components/schemas/Name"}
        thread: {type: string}
        priority: {$ref: "#/components/schemas/Priority"}
        scope: {type: string}
        meta: {$ref: "#/components/schemas/Meta"}
        model: {type: string}
        prompt: {type: string}
        started: {$ref: "#/components/schemas/Time"}
        updated: {$ref: "#/components/schemas/Time"}
        fork: {type: object, description: "A fork's parent, and the first turn that it made anew.", properties: {run: {type: string}, turn: {type: integer}}}
        open_calls: {type: integer, description: "The calls of a turn that is under way, which usage does not count yet."}
    Run:
      $ref: "#/components/schemas/RunInfo"
      required: [messages]
      properties:
        system: {type: string}
        messages: {type: array, items: {$ref: "#/components/schemas/Message"}}
        earlier: {type: integer, description: How many of the messages are from the thread's earlier runs.}
        inherited: {type: integer, description: "How many of the messages a fork has from its parent, the earlier ones among them."}
        state: {type: object}
        summaries:
          type: array
          description: The summary that held when the run began, and those that it made.
          items:
            type: object
            required: [text, covers]
            properties:
              text: {type: string}
              covers: {type: integer, description: How many of the first messages it stands for.}
    RunEvent:
      $ref: "#/components/schemas/Outcome"
      description: Only done has the fields of an Outcome. A call event is live news, and has no id.
      required: [type, run]
      properties:
        type: {enum: [start, message, call, done]}
        run: {type: string}
        message: {$ref: "#/components/schemas/Message"}
        call:
          type: object
          required: [key, tool_call_id, name]
          properties:
            key: {$ref: "#/components/schemas/Key"}
            tool_call_id: {type: string}
            name: {type: string}
            state: {$ref: "#/components/schemas/State"}
            try: {type: integer}
            drained: {type: integer, description: "The tries so far that a stopping worker cut short, which use up no attempts."}
            worker: {type: string}
            error: {$ref: "#/components/schemas/CallError"}
            progress: {$ref: "#/components/schemas/Progress"}
            result: {$ref: "#/components/schemas/Result"}
