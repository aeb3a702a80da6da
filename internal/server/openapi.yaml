openapi: 3.1.0
info:
  title: EviMem
  version: "1"
  description: >-
    A memory for conversations that cites its evidence, with one database per user.
    The memory routes take the shapes of mem0's self-hosted server and of its client, whose paths begin with /v1, /v2 or /v3.
    Any path may end in a slash.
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
                filters: {$ref: "#/components/schemas/Scope"}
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
        - {name: filters, in: query, description: "As in a search, written as JSON.", schema: {type: string}}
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
        "200": {$ref: "#/components/responses/Memory"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: updateMemory
      summary: Replace a memory's text, which stays in its history, or its metadata
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, properties: {text: {type: string}, metadata: {type: object}}}}}
      responses:
        "200": {$ref: "#/components/responses/Memory"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteMemory
      summary: Erase one memory and all that was derived from it
      responses:
        "200": {$ref: "#/components/responses/Deleted"}
        default: {$ref: "#/components/responses/Error"}

  /memories/{memory_id}/history:
    get:
      operationId: memoryHistory
      summary: List a memory's texts, oldest first
      parameters:
        - {name: memory_id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: An ADD, and an UPDATE for each later text.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  properties:
                    id: {type: string}
                    memory_id: {type: string}
                    old_memory: {type: [string, "null"]}
                    new_memory: {type: string}
                    event: {enum: [ADD, UPDATE]}
                    created_at: {type: [string, "null"], format: date-time}
        default: {$ref: "#/components/responses/Error"}

  /list:
    post:
      operationId: pageMemories
      summary: List a page of the memories that pass the filters, oldest first
      parameters:
        - {name: page, in: query, description: From 1., schema: {type: integer, minimum: 0}}
        - {name: page_size, in: query, description: 100 if left out., schema: {type: integer, minimum: 0}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [$ref: "#/components/schemas/Selection"]
              properties:
                start_date: {type: string, description: Another name for since.}
                end_date: {type: string, description: Another name for until.}
      responses:
        "200":
          description: The page, and the paths of those beside it.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties:
                  count: {type: integer, description: Of all pages.}
                  previous: {type: [string, "null"]}
                  next: {type: [string, "null"]}
                  results: {type: array, items: {$ref: "#/components/schemas/Memory"}}
        default: {$ref: "#/components/responses/Error"}

  /entities:
    get:
      operationId: listEntities
      summary: List the users, agents and runs that have a database
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                properties:
                  count: {type: integer}
                  results: {type: array, items: {type: object, properties: {type: {enum: [user, agent, run]}, name: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}

  /entities/{type}/{name}:
    delete:
      operationId: deleteEntity
      summary: Remove the database of a user, an agent or a run
      parameters:
        - {name: type, in: path, required: true, schema: {enum: [user, agent, run]}}
        - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Deleted"}
        default: {$ref: "#/components/responses/Error"}

  /ping:
    get:
      operationId: ping
      summary: Check the token, as mem0's client does when it starts
      responses:
        "200": {description: It is right., content: {application/json: {schema: {type: object, required: [status, org_id, project_id]}}}}
        default: {$ref: "#/components/responses/Error"}

  /api/backup:
    get:
      operationId: backup
      summary: Download a consistent copy of a memory's file
      parameters: [$ref: "#/components/parameters/user_id", $ref: "#/components/parameters/agent_id", $ref: "#/components/parameters/run_id"]
      responses:
        "200": {description: The file., content: {application/vnd.sqlite3: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}

  /mcp:
    post:
      operationId: mcp
      summary: Speak the Model Context Protocol over Streamable HTTP, without sessions
      parameters: [$ref: "#/components/parameters/user_id", $ref: "#/components/parameters/agent_id", $ref: "#/components/parameters/run_id"]
      responses:
        "200": {description: A reply in JSON-RPC., content: {application/json: {schema: {type: object}}}}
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
              allOf: [$ref: "#/components/schemas/Selection"]
              required: [query]
              properties:
                query: {type: string}
                top_k: {type: [integer, "null"], minimum: 0, maximum: 100000, description: 10 if 0 or left out.}
                limit: {type: [integer, "null"], minimum: 0, maximum: 100000, description: Another name for top_k.}
                reference_date: {type: [string, number, "null"], description: The time from which "last week" counts; now if left out.}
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
              allOf: [$ref: "#/components/schemas/Selection"]
              anyOf: [required: [question], required: [query]]
              properties:
                question: {type: string}
                query: {type: string, description: Another name for question.}
                top_k: {type: [integer, "null"], description: How many of the best turns to quote; 10 if 0 or left out.}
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

  /api/import:
    parameters: [{$ref: "#/components/parameters/user_id"}, {$ref: "#/components/parameters/agent_id"}, {$ref: "#/components/parameters/run_id"}]
    post:
      operationId: importExport
      summary: Add an export, as iris add does
      description: One file or zip, or the files of one folder under their paths. The other fields are the flags of iris add.
      requestBody:
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: {type: array, items: {type: string, contentMediaType: application/octet-stream}}
                source: {type: string}
                user: {type: string}
                timezone: {type: string}
                date-order: {enum: [dmy, mdy, ymd]}
                encoding: {type: string}
                indices: {type: string}
                restore: {enum: ["true", "false"]}
      responses:
        "200":
          description: How many messages were new, how many were left out as forgotten, and what iris add would print.
          content: {application/json: {schema: {type: object, properties: {added: {type: integer}, forgotten: {type: integer}, report: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: importProgress
      summary: Say how far an import has got
      responses:
        "200":
          description: The total is 0 if none is being indexed.
          content: {application/json: {schema: {type: object, properties: {stage: {type: string}, done: {type: integer}, total: {type: integer}}}}}
        default: {$ref: "#/components/responses/Error"}

  /api/memories:
    get:
      operationId: servedMemories
      summary: Say what this server keeps
      responses:
        "200":
          description: The name of the one file, or else the reply of /entities.
          content: {application/json: {schema: {type: object, properties: {file: {type: string}, results: {type: array}}}}}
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
    Memory:
      description: The memory.
      content: {application/json: {schema: {$ref: "#/components/schemas/Memory"}}}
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
    Selection:
      allOf: [$ref: "#/components/schemas/Scope"]
      properties:
        speaker: {type: [string, array, "null"], items: {type: string}, description: "Only this person's, or any of these."}
        source: {type: [string, array, "null"], items: {type: string}, description: "Only this chat, or any of these."}
        since: {type: [string, "null"], description: Only this day and later.}
        until: {type: [string, "null"], description: Only this day and earlier.}
        actor_id: {type: [string, "null"], description: "Only this speaker's, as the turns spell the name."}
        role: {type: [string, "null"]}
        filters:
          type: [object, "null"]
          description: >-
            mem0's filters, on identifiers, fields and keys of the metadata: AND, OR and NOT,
            and eq, ne, in, nin, gt, gte, lt, lte, contains and icontains. "*" stands for any value.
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
        updated_at: {type: [string, "null"], format: date-time, description: When its text was last replaced.}
    Answer:
      type: object
      additionalProperties: false
      required: [hypothesis, abstained, approximate, tier, confidence, iterations, evidence, evidence_turns, evidence_sessions, evidence_shown, evidence_cited]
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
        evidence_cited: {type: integer, description: How many of the first turns the answer rests on; 0 if its writer did not say.}
        evidence_closest: {type: array, items: {type: string}, description: 'When abstaining, the closest turns and those around them, in the order spoken.'}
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
