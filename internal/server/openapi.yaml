openapi: 3.1.0
info:
  title: EviMem
  version: "1"
  description: >-
    A memory for conversations that cites its evidence, with one database per user.
    The memory routes take the shapes of mem0's self-hosted server.
    A parameter that would change the result is honoured or refused; other unknown keys are ignored.
  license: {name: MIT, identifier: MIT}
# The token is needed only if the server was started with one.
security: [{}, {bearer: []}, {apiKey: []}]

# The routes under /api/ are added from the table in operations.go.
paths:
  /memories:
    post:
      operationId: addMemories
      summary: Store messages
      description: The reply comes once they are on disk and searchable. A retry stores nothing twice.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [$ref: "#/components/schemas/Scope"]
              required: [messages]
              properties:
                messages: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Message"}}
                metadata:
                  type: [object, "null"]
                  description: Comes back with each message. Its keys timestamp, time and session are also read.
                timestamp: {$ref: "#/components/schemas/Timestamp"}
            example: {user_id: ada, messages: [{role: user, content: I adopted a beagle named Biscuit.}]}
      responses:
        "200":
          description: One result for each message that was not skipped, in order.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [results, skipped]
                properties:
                  results:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [id, memory, event]
                      properties:
                        id: {type: string}
                        memory: {type: string}
                        event: {enum: [ADD, NONE], description: NONE if it had come before.}
                  skipped: {type: integer, description: "System, tool and blank messages."}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listMemories
      summary: List memories, session by session and oldest first
      parameters:
        - $ref: "#/components/parameters/user_id"
        - $ref: "#/components/parameters/agent_id"
        - $ref: "#/components/parameters/run_id"
        - {name: actor_id, in: query, description: Only this speaker's., schema: {type: string}}
        - {name: role, in: query, schema: {type: string}}
        - {name: top_k, in: query, description: The most to list; all if 0 or left out., schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, description: Another name for top_k., schema: {type: integer, minimum: 0}}
        - {name: offset, in: query, description: How many to skip., schema: {type: integer, minimum: 0}}
      responses:
        "200": {$ref: "#/components/responses/Memories"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteMemories
      summary: Erase all of a user's memories, or those of one agent or run
      parameters:
        - $ref: "#/components/parameters/user_id"
        - $ref: "#/components/parameters/agent_id"
        - $ref: "#/components/parameters/run_id"
      responses:
        "200": {$ref: "#/components/responses/Deleted"}
        default: {$ref: "#/components/responses/Error"}

  /memories/{memory_id}:
    parameters:
      - {name: memory_id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getMemory
      summary: Get one memory
      responses:
        "200":
          description: The memory.
          content: {application/json: {schema: {$ref: "#/components/schemas/Memory"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteMemory
      summary: Erase one memory and all that was derived from it
      responses:
        "200": {$ref: "#/components/responses/Deleted"}
        default: {$ref: "#/components/responses/Error"}

  /search:
    get:
      operationId: searchTree
      summary: "REMO: descend the tree"
      parameters:
        - {name: query, in: query, required: true, schema: {type: string}, example: beagle}
        - {name: pair, in: query, description: Append the pair of messages that the path ends at., schema: {type: boolean}}
      responses:
        "200":
          description: The summaries on the best path, from the top down; none before the first rebuild or maintenance.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [results], properties: {results: {type: array, items: {type: string}}}}
        "500": {$ref: "#/components/responses/TreeFailure"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: searchMemories
      summary: Find memories, best first
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [$ref: "#/components/schemas/Scope"]
              required: [query]
              properties:
                query: {type: string}
                actor_id: {type: [string, "null"], description: Only this speaker's.}
                role: {type: [string, "null"]}
                filters:
                  type: [object, "null"]
                  description: Identifiers, role, actor_id and keys of the metadata, all of which must be equal. "*" stands for any value.
                  additionalProperties: {type: [string, number, boolean, "null"]}
                top_k: {type: [integer, "null"], minimum: 0, maximum: 1000, description: 10 if 0 or left out.}
                limit: {type: [integer, "null"], minimum: 0, maximum: 1000, description: Another name for top_k.}
                threshold: {type: [number, "null"], description: The lowest score to return.}
            example: {user_id: ada, query: beagle}
      responses:
        "200": {$ref: "#/components/responses/Memories"}
        default: {$ref: "#/components/responses/Error"}

  /ask:
    post:
      operationId: ask
      summary: Answer a question from a memory, or from the part that the filters of a search choose, or say what is lacking
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [$ref: "#/components/schemas/Scope"]
              anyOf: [required: [question], required: [query]]
              properties:
                question: {type: string}
                query: {type: string, description: Another name for question.}
                top_k: {type: [integer, "null"], description: The most turns to quote in evidence; all if 0 or left out.}
                limit: {type: [integer, "null"], description: Another name for top_k.}
                asker: {type: [string, "null"], description: The speaker whom "I" stands for.}
                at: {type: [string, number, "null"], description: The time from which "last week" counts; now if left out.}
            example: {user_id: ada, question: "What is my beagle called?"}
      responses:
        "200":
          description: An answer or an abstention. A failure is never either.
          content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
        default: {$ref: "#/components/responses/Error"}

  /add_message:
    post:
      operationId: addMessage
      summary: "REMO: save a message, to be found after the next rebuild or maintenance"
      parameters:
        - {name: message, in: query, required: true, schema: {type: string}, example: I adopted a beagle named Biscuit.}
        - {name: speaker, in: query, required: true, schema: {type: string}, example: Ada}
        - {name: timestamp, in: query, required: true, description: Unix seconds., schema: {type: number}, example: 1709726400}
      responses:
        "200": {$ref: "#/components/responses/TreeDone"}
        "500": {$ref: "#/components/responses/TreeFailure"}
        default: {$ref: "#/components/responses/Error"}

  /rebuild_tree:
    post:
      operationId: rebuildTree
      summary: "REMO: cluster and summarise all the messages anew"
      responses:
        "200": {$ref: "#/components/responses/TreeDone"}
        "500": {$ref: "#/components/responses/TreeFailure"}
        default: {$ref: "#/components/responses/Error"}

  /maintain_tree:
    post:
      operationId: maintainTree
      summary: "REMO: fit the new messages into the tree"
      responses:
        "200": {$ref: "#/components/responses/TreeDone"}
        "500": {$ref: "#/components/responses/TreeFailure"}
        default: {$ref: "#/components/responses/Error"}

  /health:
    get:
      operationId: health
      summary: Say that the server is up
      security: []
      responses:
        "200":
          description: It is.
          content: {application/json: {schema: {type: object, required: [status], properties: {status: {const: ok}}}}}
        default: {$ref: "#/components/responses/Error"}

  /openapi.json:
    get:
      operationId: openapi
      summary: Get this document
      security: []
      responses:
        "200":
          description: The document.
          content: {application/json: {schema: {type: object, required: [openapi, paths]}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    apiKey: {type: apiKey, in: header, name: X-API-Key}

  parameters:
    user_id: {name: user_id, in: query, schema: {type: string}, example: ada}
    agent_id: {name: agent_id, in: query, schema: {type: string}}
    run_id: {name: run_id, in: query, schema: {type: string}}

  responses:
    Memories:
      description: The memories. A user of whom nothing is stored has none.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [results]
            properties: {results: {type: array, items: {$ref: "#/components/schemas/Memory"}}}
    Deleted:
      description: The text is no longer in the database file.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [message]
            properties: {message: {type: string}, deleted: {type: integer}, echoes: {type: array, items: {type: string}, description: Other memories that seem to repeat what was deleted.}}
    TreeDone:
      description: The change is on disk.
      content:
        application/json:
          schema: {type: object, additionalProperties: false, required: [detail], properties: {detail: {type: string}}}
    TreeFailure:
      description: A model or the file failed. The tree is as it was.
      content: {text/plain: {schema: {type: string}}}
    Error:
      description: >-
        400 a request that cannot be met, 401 no valid token, 403 another origin or host, 404 no such memory,
        409 an id that is taken or a database of another embedder, 413 past a limit, 422 a missing or mistyped field,
        500 any other failure, 502 a model failed, 503 busy.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [detail]
            properties:
              detail:
                type: [string, array]
                description: A sentence, or for 422 a list of the fields at fault.
                items:
                  type: object
                  required: [loc, msg, type]
                  properties: {loc: {type: array, items: {type: [string, integer]}}, msg: {type: string}, type: {type: string}}

  schemas:
    Scope:
      type: object
      description: The first identifier that is given names the database, and may not be empty or "*". The others name a part of it.
      properties:
        user_id: {type: [string, "null"]}
        agent_id: {type: [string, "null"]}
        run_id: {type: [string, "null"]}
    Timestamp:
      type: [string, number, "null"]
      description: When it was said, as RFC 3339, a date or Unix seconds; "none" if unknown. Left out, it is now.
    Message:
      type: object
      anyOf: [required: [role], required: [name]]
      properties:
        role: {type: string}
        name: {type: [string, "null"], description: The speaker; the role if left out.}
        content: {type: [string, array, "null"], items: {type: object}, description: "Text, or blocks of which the text is kept."}
        id: {type: [string, "null"], description: "Your own id for it, unique within the database."}
        timestamp: {$ref: "#/components/schemas/Timestamp"}
    Memory:
      type: object
      additionalProperties: false
      required: [id, memory, hash, actor_id, metadata, created_at, updated_at]
      properties:
        id: {type: string}
        memory: {type: string, description: "The message, word for word."}
        hash: {type: string}
        score: {type: number, description: In a search only.}
        user_id: {type: string}
        agent_id: {type: string}
        run_id: {type: string}
        role: {type: string}
        actor_id: {type: string, description: The speaker.}
        metadata: {type: [object, "null"]}
        created_at: {type: [string, "null"], format: date-time, description: When it was said.}
        updated_at: {type: "null"}
    Answer:
      type: object
      additionalProperties: false
      required: [hypothesis, abstained, approximate, tier, confidence, iterations, evidence, evidence_turns, evidence_sessions, evidence_shown]
      properties:
        hypothesis: {type: string, description: 'The answer, or "Not mentioned".'}
        abstained: {type: boolean}
        approximate: {type: boolean, description: Inferred rather than stated.}
        tier: {enum: [EXACT, INFERRABLE, PARTIAL, NONE]}
        confidence: {type: number}
        iterations: {type: integer}
        reason: {type: string, description: Why it abstained.}
        missing: {type: string, description: What the evidence lacks.}
        evidence_turns: {type: array, items: {type: string}}
        evidence_sessions: {type: array, items: {type: string}}
        evidence_shown: {type: integer, description: How many of the first turns the answer was written from.}
        evidence:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [id, source, speaker, time, text, score]
            properties:
              id: {type: string}
              source: {type: string}
              speaker: {type: string}
              time: {type: [string, "null"], format: date-time}
              text: {type: string}
              score: {type: number}
              role: {const: assistant}
              metadata: {type: object}
