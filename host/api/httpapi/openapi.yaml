openapi: 3.0.3
info:
  title: rondo
  version: "1"
  description: |
    Manages the durable orchestrations of one hub. A passive app serves all of it.

    Each operation's `x-role` is the least token that it needs: `none`, `read`, `raise` or `write`. A server
    with no token needs none, but answers only to localhost and refuses web pages from another origin.

    Ids are percent-encoded in paths. Operations under /api/v1, and purges, refuse parameters that they do not
    know. `taskHub` and `connection` are taken everywhere and have no effect.
servers:
  - url: /
security: [{bearer: []}, {code: []}, {functionsKey: []}, {}]
tags:
  - {name: instances}
  - {name: schedules}
  - {name: hub, description: "Modules, leases and queues."}
  - {name: server}
  - {name: durable-functions, description: The Durable Functions management API.}

paths:
  /healthz:
    get:
      operationId: healthz
      tags: [server]
      summary: Whether the store answers
      x-role: none
      security: []
      responses:
        "200": {description: "It does.", content: {application/json: {schema: {$ref: "#/components/schemas/Probe"}}}}
        "503": {description: "It does not.", content: {application/json: {schema: {$ref: "#/components/schemas/Probe"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: readyz
      tags: [server]
      summary: Whether the store answers and this app is active
      x-role: none
      security: []
      responses:
        "200": {description: "Both hold.", content: {application/json: {schema: {$ref: "#/components/schemas/Probe"}}}}
        "503": {description: "One does not. A passive app still serves every call.", content: {application/json: {schema: {$ref: "#/components/schemas/Probe"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      operationId: openAPI
      tags: [server]
      summary: This document
      x-role: none
      security: []
      responses:
        "200": {description: The document., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      tags: [server]
      summary: Prometheus metrics
      x-role: read
      responses:
        "200": {description: The metrics., content: {text/plain: {}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/whoami:
    get:
      operationId: whoami
      tags: [server]
      summary: What the caller may do, and which host this is
      x-role: read
      responses:
        "200": {description: "The caller and the host.", content: {application/json: {schema: {$ref: "#/components/schemas/Identity"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/deployments:
    get:
      operationId: listDeployments
      tags: [hub]
      summary: The modules that serve some name, newest first
      x-role: read
      responses:
        "200": {description: "The deployments.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Deployment"}}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: deploy
      tags: [hub]
      summary: Make a module an app's newest
      x-role: write
      parameters:
        - $ref: "#/components/parameters/app"
      requestBody: {$ref: "#/components/requestBodies/Module"}
      responses:
        "200": {description: "The deployment.", content: {application/json: {schema: {$ref: "#/components/schemas/Deployment"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/leases:
    get:
      operationId: leases
      tags: [hub]
      summary: The app lease, the workers and the partitions
      x-role: read
      responses:
        "200": {description: "The leases.", content: {application/json: {schema: {$ref: "#/components/schemas/Leases"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/leases/take:
    post:
      operationId: takeLease
      tags: [hub]
      summary: Give the app lease to an app, and wait until it is working
      x-role: write
      parameters:
        - $ref: "#/components/parameters/app"
      responses:
        "204": {description: "Done."}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/recover:
    post:
      operationId: recover
      tags: [hub]
      summary: Free what dead workers hold
      description: >-
        It first waits until every worker has renewed its lease or let it lapse.
      x-role: write
      responses:
        "200": {description: "What was freed.", content: {application/json: {schema: {$ref: "#/components/schemas/Recovery"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/backlog:
    get:
      operationId: backlog
      tags: [hub]
      summary: What is due and waiting
      x-role: read
      responses:
        "200": {description: "The queues.", content: {application/json: {schema: {$ref: "#/components/schemas/Backlog"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances:
    post:
      operationId: start
      tags: [instances]
      summary: Start an instance
      x-role: write
      parameters:
        - $ref: "#/components/parameters/orchestrator"
        - $ref: "#/components/parameters/newId"
        - $ref: "#/components/parameters/replace"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/tag"
        - $ref: "#/components/parameters/traceparent"
      requestBody: {$ref: "#/components/requestBodies/Payload"}
      responses:
        "201": {description: "It is stored. Location is its status.", content: {application/json: {schema: {$ref: "#/components/schemas/Started"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: list
      tags: [instances]
      summary: List instances, newest first
      x-role: read
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/module"
        - $ref: "#/components/parameters/createdFrom"
        - $ref: "#/components/parameters/createdTo"
        - $ref: "#/components/parameters/endedFrom"
        - $ref: "#/components/parameters/endedTo"
        - $ref: "#/components/parameters/status"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/largeInputs"
        - $ref: "#/components/parameters/brief"
      responses:
        "200": {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: purgeAll
      tags: [instances]
      summary: Purge the instances that match
      description: >-
        Without force it passes over those that have not ended.
      x-role: write
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/module"
        - $ref: "#/components/parameters/createdFrom"
        - $ref: "#/components/parameters/createdTo"
        - $ref: "#/components/parameters/endedFrom"
        - $ref: "#/components/parameters/endedTo"
        - $ref: "#/components/parameters/status"
        - $ref: "#/components/parameters/all"
        - $ref: "#/components/parameters/force"
        - $ref: "#/components/parameters/keepChildren"
      responses:
        "200": {description: "How many, children included.", content: {application/json: {schema: {$ref: "#/components/schemas/Purged"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}:
    get:
      operationId: status
      tags: [instances]
      summary: Where an instance stands, and what it waits for
      x-role: read
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
      responses:
        "200": {description: "The status.", content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: purge
      tags: [instances]
      summary: Purge an instance and its children
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/force"
        - $ref: "#/components/parameters/keepChildren"
      responses:
        "200": {description: "How many, children included.", content: {application/json: {schema: {$ref: "#/components/schemas/Purged"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/history:
    get:
      operationId: history
      tags: [instances]
      summary: The events of one generation
      x-role: read
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/generation"
      responses:
        "200": {description: "The events.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Event"}}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/logs:
    get:
      operationId: logs
      tags: [instances]
      summary: What the orchestrator logged, found by replaying it
      x-role: read
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
      responses:
        "200": {description: "The last 10,000 lines.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/LogLine"}}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/wait:
    get:
      operationId: wait
      tags: [instances]
      summary: Wait until an instance has ended
      description: >-
        With no timeout it waits for as long as the client does. A server that stops answers 503.
      x-role: read
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: "It has ended.", content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        "202": {description: "The timeout passed first.", content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/stream:
    get:
      operationId: stream
      tags: [instances]
      summary: Follow the history as server-sent events
      description: >-
        Each unnamed event is an Event, from the first on. An ExecutionStarted begins the history anew: after a
        rewind, a continue-as-new or a reconnection. The last event is named "end" if the instance has ended, or
        "problem" with a Problem. An EventSource must be closed then, or it reconnects. Beyond 256 streams the
        answer is 429.
      x-role: read
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
      responses:
        "200": {description: The stream., content: {text/event-stream: {}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/raise:
    post:
      operationId: raise
      tags: [instances]
      summary: Send an event
      x-role: raise
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/eventName"
        - $ref: "#/components/parameters/key"
      requestBody: {$ref: "#/components/requestBodies/Payload"}
      responses:
        "204": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/cancel:
    post:
      operationId: cancel
      tags: [instances]
      summary: Ask an instance to stop; it may clean up first
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/reason"
      responses:
        "204": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/terminate:
    post:
      operationId: terminate
      tags: [instances]
      summary: End an instance at once; the body becomes its output
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/reason"
        - $ref: "#/components/parameters/keepChildren"
      requestBody: {$ref: "#/components/requestBodies/Payload"}
      responses:
        "204": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/suspend:
    post:
      operationId: suspend
      tags: [instances]
      summary: Suspend an instance
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/reason"
      responses:
        "204": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/resume:
    post:
      operationId: resume
      tags: [instances]
      summary: Resume an instance
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/reason"
      responses:
        "204": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/rewind:
    post:
      operationId: rewind
      tags: [instances]
      summary: Rewind a failed instance and its failed children
      description: >-
        A plan that needs force is refused with 409, and the Problem holds it. A child that failed its parent is
        refused too, and the Problem names the root.
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/reason"
        - $ref: "#/components/parameters/dryRun"
        - $ref: "#/components/parameters/force"
        - $ref: "#/components/parameters/task"
      requestBody: {$ref: "#/components/requestBodies/OptionalModule"}
      responses:
        "200": {description: "The plan, which was carried out unless this was a dry run.", content: {application/json: {schema: {$ref: "#/components/schemas/RewindPlan"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/rewind-plan:
    get:
      operationId: rewindPlan
      tags: [instances]
      summary: What a rewind would do
      x-role: read
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/task"
      responses:
        "200": {description: "The plan.", content: {application/json: {schema: {$ref: "#/components/schemas/RewindPlan"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}/upgrade:
    post:
      operationId: upgrade
      tags: [instances]
      summary: Move an instance that has not ended to another module
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/dryRun"
      requestBody: {$ref: "#/components/requestBodies/Module"}
      responses:
        "204": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/failures:
    get:
      operationId: failures
      tags: [instances]
      summary: Failed root instances, grouped by orchestrator and error
      description: >-
        Ids and numbers in a message do not split a group. It reads the newest 10,000 failed instances that match.
      x-role: read
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/module"
        - $ref: "#/components/parameters/createdFrom"
        - $ref: "#/components/parameters/createdTo"
        - $ref: "#/components/parameters/endedFrom"
        - $ref: "#/components/parameters/endedTo"
      responses:
        "200": {description: "The groups, largest first.", content: {application/json: {schema: {$ref: "#/components/schemas/FailureGroups"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/failures/{group}/instances:
    get:
      operationId: failureInstances
      tags: [instances]
      summary: The instances of a failure group
      x-role: read
      parameters:
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/module"
        - $ref: "#/components/parameters/createdFrom"
        - $ref: "#/components/parameters/createdTo"
        - $ref: "#/components/parameters/endedFrom"
        - $ref: "#/components/parameters/endedTo"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/brief"
      responses:
        "200": {description: "A page. It may be short or empty; go on while it has next.", content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/schedules:
    get:
      operationId: listSchedules
      tags: [schedules]
      summary: All schedules, by name
      x-role: read
      responses:
        "200": {description: "The schedules.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Schedule"}}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: addSchedule
      tags: [schedules]
      summary: Add a schedule
      x-role: write
      parameters:
        - $ref: "#/components/parameters/replace"
      requestBody: {$ref: "#/components/requestBodies/ScheduleSpec"}
      responses:
        "201": {description: "The schedule.", content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/schedules/{name}:
    delete:
      operationId: removeSchedule
      tags: [schedules]
      summary: Remove a schedule; its instances stay
      x-role: write
      parameters:
        - $ref: "#/components/parameters/schedule"
      responses:
        "204": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/schedules/{name}/pause:
    post:
      operationId: pauseSchedule
      tags: [schedules]
      summary: Pause a schedule
      x-role: write
      parameters:
        - $ref: "#/components/parameters/schedule"
      responses:
        "204": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/schedules/{name}/resume:
    post:
      operationId: resumeSchedule
      tags: [schedules]
      summary: Resume a schedule from now
      x-role: write
      parameters:
        - $ref: "#/components/parameters/schedule"
      responses:
        "204": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
  /runtime/webhooks/durabletask/orchestrators/{name}:
    post:
      operationId: durableStart
      tags: [durable-functions]
      summary: Start an instance with a new id
      x-role: write
      parameters:
        - $ref: "#/components/parameters/orchestratorInPath"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/pollingInterval"
        - $ref: "#/components/parameters/traceparent"
      requestBody: {$ref: "#/components/requestBodies/JSON"}
      responses:
        "200": {$ref: "#/components/responses/DurableResult"}
        "202": {$ref: "#/components/responses/DurableLinks"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /runtime/webhooks/durabletask/orchestrators/{name}/{id}:
    post:
      operationId: durableStartWithId
      tags: [durable-functions]
      summary: Start an instance; an id that exists is refused
      x-role: write
      parameters:
        - $ref: "#/components/parameters/orchestratorInPath"
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/replace"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/pollingInterval"
        - $ref: "#/components/parameters/traceparent"
      requestBody: {$ref: "#/components/requestBodies/JSON"}
      responses:
        "200": {$ref: "#/components/responses/DurableResult"}
        "202": {$ref: "#/components/responses/DurableLinks"}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
  /runtime/webhooks/durabletask/instances:
    get:
      operationId: durableList
      tags: [durable-functions]
      summary: List instances; a filter that cannot be read is passed over
      x-role: read
      parameters:
        - $ref: "#/components/parameters/createdTimeFrom"
        - $ref: "#/components/parameters/createdTimeTo"
        - $ref: "#/components/parameters/runtimeStatus"
        - $ref: "#/components/parameters/instanceIdPrefix"
        - $ref: "#/components/parameters/showInput"
        - $ref: "#/components/parameters/top"
        - $ref: "#/components/parameters/continuation"
      responses:
        "200": {$ref: "#/components/responses/DurablePage"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: durablePurgeAll
      tags: [durable-functions]
      summary: Purge the ended instances that match
      x-role: write
      parameters:
        - $ref: "#/components/parameters/purgeFrom"
        - $ref: "#/components/parameters/createdTimeTo"
        - $ref: "#/components/parameters/runtimeStatus"
        - $ref: "#/components/parameters/instanceIdPrefix"
      responses:
        "200": {description: "How many.", content: {application/json: {schema: {$ref: "#/components/schemas/Purged"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
  /runtime/webhooks/durabletask/instances/{id}:
    get:
      operationId: durableStatus
      tags: [durable-functions]
      summary: Where an instance stands
      x-role: read
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/showInput"
        - $ref: "#/components/parameters/showHistory"
        - $ref: "#/components/parameters/showHistoryOutput"
        - $ref: "#/components/parameters/returnInternalServerErrorOnFailure"
      responses:
        "200": {description: "It has ended.", content: {application/json: {schema: {$ref: "#/components/schemas/DurableStatus"}}}}
        "202": {description: "It has not ended. Location and Retry-After are set.", content: {application/json: {schema: {$ref: "#/components/schemas/DurableStatus"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {description: "It failed and returnInternalServerErrorOnFailure is set, or the server did.", content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/DurableStatus"}, {$ref: "#/components/schemas/Problem"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: durablePurge
      tags: [durable-functions]
      summary: Purge an instance that has ended, and its children
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
      responses:
        "200": {description: "How many.", content: {application/json: {schema: {$ref: "#/components/schemas/Purged"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
  /runtime/webhooks/durabletask/instances/{id}/raiseEvent/{event}:
    post:
      operationId: durableRaise
      tags: [durable-functions]
      summary: Send an event
      x-role: raise
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/eventInPath"
        - $ref: "#/components/parameters/key"
      requestBody: {$ref: "#/components/requestBodies/JSON"}
      responses:
        "202": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /runtime/webhooks/durabletask/instances/{id}/terminate:
    post:
      operationId: durableTerminate
      tags: [durable-functions]
      summary: Terminate an instance
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/reason"
      responses:
        "202": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /runtime/webhooks/durabletask/instances/{id}/suspend:
    post:
      operationId: durableSuspend
      tags: [durable-functions]
      summary: Suspend an instance
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/reason"
      responses:
        "202": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /runtime/webhooks/durabletask/instances/{id}/resume:
    post:
      operationId: durableResume
      tags: [durable-functions]
      summary: Resume an instance
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/reason"
      responses:
        "202": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /runtime/webhooks/durabletask/instances/{id}/rewind:
    post:
      operationId: durableRewind
      tags: [durable-functions]
      summary: Rewind a failed instance
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/reason"
        - $ref: "#/components/parameters/force"
      responses:
        "202": {description: "Done."}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Ended"}
        default: {$ref: "#/components/responses/Problem"}
  /runtime/webhooks/durabletask/instances/{id}/restart:
    post:
      operationId: durableRestart
      tags: [durable-functions]
      summary: Start again with an instance's name and input
      x-role: write
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/restartWithNewInstanceId"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/pollingInterval"
        - $ref: "#/components/parameters/traceparent"
      responses:
        "200": {$ref: "#/components/responses/DurableResult"}
        "202": {$ref: "#/components/responses/DurableLinks"}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
  /runtime/webhooks/durabletask/makeprimary:
    post:
      operationId: durableMakePrimary
      tags: [durable-functions]
      summary: Give the app lease to this app
      x-role: write
      responses:
        "200": {description: "This app is working."}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    code: {type: apiKey, in: query, name: code}
    functionsKey: {type: apiKey, in: header, name: x-functions-key}

  parameters:
    id: {name: id, in: path, required: true, schema: &name {type: string, minLength: 1, maxLength: 1024}}
    idInQuery:
      name: id
      in: query
      schema: *name
      description: The id, when the path has "-" in its place. Browsers and proxies need this for "." and "..".
    group: {name: group, in: path, required: true, schema: &text {type: string}, description: A FailureGroup's id.}
    schedule: {name: name, in: path, required: true, schema: *name}
    orchestratorInPath: {name: name, in: path, required: true, schema: *name, description: The orchestrator.}
    eventInPath: {name: event, in: path, required: true, schema: *name}
    traceparent: {name: traceparent, in: header, schema: *text, description: The W3C trace that the instance continues.}
    continuation: {name: x-ms-continuation-token, in: header, schema: *text, description: From the page before.}

    app: {name: app, in: query, schema: *text, description: By default the app of this host.}
    orchestrator: {name: name, in: query, required: true, schema: *name, description: The orchestrator.}
    newId: {name: id, in: query, schema: *name, description: By default it is made of the time and a random part.}
    replace:
      name: replace
      in: query
      schema: &flag {type: boolean, default: false}
      description: Replace a schedule of this name, or an instance with this id that has ended.
    at: {name: at, in: query, schema: &time {type: string, format: date-time}, description: The earliest time at which it runs.}
    tag: {name: tag, in: query, schema: {type: array, items: {type: string, pattern: "="}}, description: KEY=VALUE.}
    eventName: {name: name, in: query, required: true, schema: *name, description: The event.}
    key: {name: key, in: query, schema: *name, description: An instance takes one event with each key.}
    reason: {name: reason, in: query, schema: *text, description: It is kept in the history.}
    force:
      name: force
      in: query
      schema: *flag
      description: Purge what has not ended, or rewind although steps ran after the failure.
    keepChildren: {name: keepChildren, in: query, schema: *flag}
    dryRun: {name: dryRun, in: query, schema: *flag, description: Change nothing.}
    task:
      name: task
      in: query
      schema: {type: array, items: &count {type: integer, format: int32, minimum: 0}}
      description: Failures to run again that the orchestrator did not name as causes.
    generation: {name: generation, in: query, schema: *count, description: "Each rewind begins one. They count from 1, and 0 is the current."}
    timeout: {name: timeout, in: query, schema: &seconds {type: number, minimum: 0, maximum: 86400}, description: Seconds to wait.}

    name: {name: name, in: query, schema: *text, description: Only this orchestrator.}
    prefix: {name: prefix, in: query, schema: *text, description: Only ids that begin so.}
    module: {name: module, in: query, schema: *text, description: Only those pinned to the module with this hash.}
    status: {name: status, in: query, explode: false, schema: &statuses {type: array, items: {$ref: "#/components/schemas/RuntimeStatus"}}}
    createdFrom: {name: createdFrom, in: query, schema: *time, description: Inclusive.}
    createdTo: {name: createdTo, in: query, schema: *time, description: Exclusive.}
    endedFrom: {name: endedFrom, in: query, schema: *time, description: Inclusive.}
    endedTo: {name: endedTo, in: query, schema: *time, description: Exclusive.}
    all: {name: all, in: query, schema: *flag, description: Needed when there is no filter.}
    limit: {name: limit, in: query, schema: *count, description: "The most on a page: 100 by default (1,000 for a failure group), and never over 1,000."}
    after: {name: after, in: query, schema: *text, description: The next of the page before.}
    largeInputs: {name: largeInputs, in: query, schema: *flag, description: Also read inputs over 1 KiB; otherwise they are null.}
    brief:
      name: brief
      in: query
      schema: *flag
      description: Give null for every input and output, and a custom status over 1 KiB as a string with its beginning.

    pollingInterval: {name: pollingInterval, in: query, schema: *seconds, description: "With timeout, it makes the call wait. Nothing polls."}
    createdTimeFrom: {name: createdTimeFrom, in: query, schema: *time}
    purgeFrom: {name: createdTimeFrom, in: query, required: true, schema: *time}
    createdTimeTo: {name: createdTimeTo, in: query, schema: *time, description: Inclusive.}
    runtimeStatus: {name: runtimeStatus, in: query, explode: false, schema: *statuses}
    instanceIdPrefix: {name: instanceIdPrefix, in: query, schema: *text}
    top: {name: top, in: query, schema: *count, description: "The most on a page: 100 by default, and never over 1,000."}
    showInput: {name: showInput, in: query, schema: {type: boolean, default: true}}
    showHistory: {name: showHistory, in: query, schema: *flag}
    showHistoryOutput: {name: showHistoryOutput, in: query, schema: *flag}
    returnInternalServerErrorOnFailure: {name: returnInternalServerErrorOnFailure, in: query, schema: *flag}
    restartWithNewInstanceId:
      name: restartWithNewInstanceId
      in: query
      schema: {type: boolean, default: true}
      description: If false, the instance must have ended, and is replaced.

  requestBodies:
    JSON:
      description: Up to 32 MiB.
      content: {application/json: {schema: {$ref: "#/components/schemas/Payload"}}}
    Payload:
      description: Up to 32 MiB. Any type but application/octet-stream must be JSON.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Payload"}}
        application/octet-stream: &bytes {schema: {type: string, format: binary}}
    Module:
      description: A .wasm file of up to 128 MiB.
      required: true
      content: {application/octet-stream: *bytes}
    OptionalModule:
      description: Fixed orchestrator code to go on with, as a .wasm file. Otherwise send no body.
      content: {application/octet-stream: *bytes}
    ScheduleSpec:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleSpec"}}}

  responses:
    Problem:
      description: Access was denied (401, 403), a limit was met (408, 413, 429), or the server failed or is stopping (500, 503).
      content: &problem {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Invalid: {description: The request is wrong., content: *problem}
    NotFound: {description: There is no such thing., content: *problem}
    Conflict: {description: "It exists already, or its state does not allow this.", content: *problem}
    Ended: {description: The instance has ended., content: *problem}
    DurableLinks:
      description: It is stored, and had not ended within any timeout.
      headers: {Location: {required: true, schema: *text}, Retry-After: {required: true, schema: *count}}
      content: {application/json: {schema: {$ref: "#/components/schemas/DurableLinks"}}}
    DurableResult:
      description: It ended within the timeout. The body is its output if it completed, and otherwise a DurableStatus.
      content: {application/json: {schema: {$ref: "#/components/schemas/Payload"}}}
    DurablePage:
      description: A page. The header is missing on the last.
      headers: {x-ms-continuation-token: {schema: *text}}
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/DurableStatus"}}}}

  schemas:
    Payload:
      nullable: true
      description: Any JSON value. One that is empty is null, and bytes that are not JSON are a string.
    RuntimeStatus: {type: string, enum: [Pending, Running, Suspended, Completed, Failed, Canceled, Terminated]}
    Problem:
      type: object
      required: [kind, message]
      properties:
        kind:
          type: string
          enum: [invalid, notFound, exists, ended, refused, noWorker, unauthorized, forbidden, noRoute,
                 methodNotAllowed, tooLarge, tooSlow, busy, unavailable, internal]
        message: *text
        plan: {$ref: "#/components/schemas/RewindPlan"}
        instanceId: {type: string, description: A child whose rewind was refused.}
        rootInstanceId: {type: string, description: The instance to rewind in its place.}
        instancesDeleted: {type: integer, description: How far a purge got.}
    Probe:
      type: object
      required: [store, active]
      properties: {store: &bool {type: boolean}, active: *bool}
    Identity:
      type: object
      required: [role, canRaise, canWrite, tokenRequired, app, worker, active]
      properties:
        role: {type: string, enum: [read, raise, write]}
        canRaise: *bool
        canWrite: *bool
        tokenRequired: *bool
        app: *text
        worker: {type: string, description: "This host's worker id, or empty while it has no lease."}
        active: *bool
    Started: {type: object, required: [instanceId], properties: {instanceId: *text}}
    Purged: {type: object, required: [instancesDeleted], properties: {instancesDeleted: &int {type: integer}}}
    Page:
      type: object
      required: [instances]
      properties:
        instances: {type: array, items: {$ref: "#/components/schemas/Status"}}
        next: {type: string, description: The after of the next page. It is missing on the last.}
    Status:
      type: object
      required: [instanceId, name, runtimeStatus, input, output, customStatus, createdTime, lastUpdatedTime, executionId, generation]
      properties:
        instanceId: *text
        name: *text
        runtimeStatus: {$ref: "#/components/schemas/RuntimeStatus"}
        input: &payload {$ref: "#/components/schemas/Payload"}
        output: *payload
        customStatus: *payload
        createdTime: *time
        lastUpdatedTime: *time
        completedTime: *time
        failure: &failure {$ref: "#/components/schemas/Failure"}
        reason: {type: string, description: "Why it is suspended, terminated or not moving."}
        cancelRequested: *bool
        executionId: {type: string, description: "Tells apart the instances that have had this id. A child with no id of its own has this, a dash and its task."}
        generation: *int
        module: *text
        parentInstanceId: *text
        scheduledStartTime: *time
        tags: {type: object, additionalProperties: *text}
        waitingFor: {type: array, items: {$ref: "#/components/schemas/Wait"}, description: Not in lists.}
        moreWaitingFor: *int
    Wait:
      type: object
      required: [kind]
      properties:
        kind: {type: string, enum: [activity, child, event, timer, start, worker], description: '"worker" means that no host is active.'}
        name: *text
        task: *int
        instanceId: {type: string, description: A child's id.}
        until: {type: string, format: date-time, description: "When a timer fires, the instance starts, or an activity is tried next."}
        state: {type: string, enum: [running, queued, retrying, unserved]}
        worker: *text
        attempt: *int
        lastError: *text
    Failure:
      type: object
      required: [errorType, errorMessage]
      properties: {errorType: *text, errorMessage: *text, stackTrace: *text, isNonRetriable: *bool}
    EventType:
      type: string
      enum: [ExecutionStarted, ExecutionCompleted, ExecutionTerminated, ExecutionSuspended, ExecutionResumed,
             ExecutionRewound, ExecutionUpgraded, TaskScheduled, TaskCompleted, TaskFailed, TaskCanceled, TaskKept,
             SubOrchestrationInstanceCreated, SubOrchestrationInstanceCompleted, SubOrchestrationInstanceFailed,
             TimerFired, EventRaised, CancelRequested, GenericEvent]
    Event:
      type: object
      description: A payload keeps its exact bytes, so it is in one of data, text and base64.
      required: [eventType]
      properties:
        eventType: {$ref: "#/components/schemas/EventType"}
        timestamp: *time
        clock: {type: string, description: "The guest's monotonic clock, such as 1.5s."}
        task: {type: integer, description: The id that joins a task's scheduling to its outcome.}
        position: *int
        dispatch: *int
        name: *text
        data: *payload
        text: *text
        base64: {type: string, format: byte}
        failure: *failure
        reason: *text
        policy: {$ref: "#/components/schemas/Policy"}
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
        instance: {type: string, description: "The instance's id, or the id that the guest chose for a child."}
        child: *bool
        key: *text
        keys: {type: array, items: *text}
        seed: *text
        module: *text
        force: *bool
        ending: &ending {type: string, enum: [Completed, Failed, Canceled, ContinuedAsNew]}
        causes: {type: array, items: *int}
    Policy:
      type: object
      description: Durations are nanoseconds.
      properties: {attempts: *int, delay: *int, backoff: {type: number}, maxDelay: *int, timeout: *int, giveUpAfter: *int}
    Attempt:
      type: object
      required: [number]
      properties: {number: *int, start: *time, end: *time, error: *text}
    LogLine:
      type: object
      required: [level, text]
      properties:
        level: {type: integer, description: "0 debug, 1 info, 2 warn, 3 error."}
        text: *text
    RewindPlan:
      type: object
      required: [instanceId, name, action, kept, again, after]
      properties:
        instanceId: *text
        name: *text
        action: {type: string, enum: [rewind, wait, report, fail-again, start-anew]}
        note: {type: string, description: Why a child cannot be rewound.}
        module: *text
        kept: {type: array, nullable: true, items: &task {$ref: "#/components/schemas/PlanTask"}, description: They keep their outcome.}
        again: {type: array, nullable: true, items: *task, description: "They run again, or are waited for."}
        after: {type: array, nullable: true, items: *task, description: "They ran after the failure, and may have undone what is kept. A success keeps its result; a failure runs again if it is reached."}
        new: {type: integer, description: How many tasks the old history lacks.}
        timeoutReset: *bool
        children: {type: array, items: {$ref: "#/components/schemas/RewindPlan"}}
        needsForce: {type: boolean, description: "For the whole tree. Only the root of an answer with 200 has it."}
    PlanTask:
      type: object
      required: [task, name]
      properties: {task: *int, name: *text, child: *bool, instance: *text, input: *text, failure: *failure, running: *bool}
    FailureGroups:
      type: object
      required: [groups, truncated]
      properties:
        groups: {type: array, items: {$ref: "#/components/schemas/FailureGroup"}}
        truncated: {type: boolean, description: Older failures were not read.}
    FailureGroup:
      type: object
      required: [id, name, errorType, pattern, count, firstTime, lastTime, errorMessage, instanceId]
      properties:
        id: *text
        name: {type: string, description: The orchestrator.}
        errorType: *text
        pattern: {type: string, description: "The message, with # for ids and numbers."}
        count: *int
        firstTime: *time
        lastTime: *time
        errorMessage: {type: string, description: That of the last failure.}
        instanceId: {type: string, description: That of the last failure.}
    Deployment:
      type: object
      required: [app, module, time, orchestrators, activities]
      properties:
        app: *text
        module: {type: string, description: The SHA-256 of its bytes.}
        time: *time
        orchestrators: &names {type: array, nullable: true, items: *text}
        activities: *names
    Leases:
      type: object
      required: [app, workers, partitions]
      properties:
        app: {$ref: "#/components/schemas/AppLease"}
        workers: {type: array, items: {$ref: "#/components/schemas/Worker"}}
        partitions: {type: array, items: {$ref: "#/components/schemas/Partition"}}
    AppLease:
      type: object
      required: [owner, epoch, working]
      properties: {owner: *text, epoch: *int, working: *bool}
    Worker:
      type: object
      required: [id, app, active, draining, noAppLease, renewed]
      properties:
        id: *text
        app: *text
        active: *bool
        draining: *bool
        noAppLease: *bool
        renewed: *time
        info: {type: string, format: byte, description: "JSON with host, pid, activities and anyActivity."}
    Partition:
      type: object
      required: [index, worker, epoch]
      properties: {index: *int, worker: *text, epoch: *int}
    Recovery:
      type: object
      required: [workers, adopted]
      properties:
        workers: {type: array, items: *text, description: Those whose lease had lapsed.}
        adopted: {type: array, items: {$ref: "#/components/schemas/Adoption"}}
    Adoption:
      type: object
      required: [instanceId, task, name, worker]
      properties: {instanceId: *text, task: *int, name: *text, worker: *text}
    Backlog:
      type: object
      required: [instances, activities]
      properties:
        instances: {$ref: "#/components/schemas/Queue"}
        activities: {type: object, additionalProperties: {$ref: "#/components/schemas/Queue"}, description: By name.}
    Queue: {type: object, required: [count], properties: {count: *int, oldest: *time}}
    ScheduleSpec:
      type: object
      additionalProperties: false
      required: [name, orchestrator, cron]
      properties: &spec
        name: {type: string, minLength: 1, maxLength: 200, example: nightly}
        orchestrator: {type: string, example: report}
        input: *payload
        cron: {type: string, example: "30 2 * * *"}
        timeZone: {type: string, default: UTC, example: Europe/Berlin}
        overlap: {type: string, enum: [skip, wait, allow]}
        missed: {type: string, enum: [latest, skip, all]}
        paused: *bool
    Schedule:
      type: object
      required: [name, orchestrator, input, cron, timeZone, overlap, missed, paused, createdTime]
      properties:
        <<: *spec
        createdTime: *time
        nextTime: {type: string, format: date-time, description: It is missing while paused.}
        lastTime: {type: string, format: date-time, description: The newest tick that started an instance.}
        lastInstanceId: *text
        skippedTime: {type: string, format: date-time, description: The newest tick that started nothing.}
        skipReason: *text
        problem: {type: string, description: Why a stored schedule cannot run on this version.}
    DurableLinks:
      type: object
      description: "The caller fills in {eventName} and {text}. A token that came as a code is in each link."
      required: [id, statusQueryGetUri, sendEventPostUri, terminatePostUri, suspendPostUri, resumePostUri, rewindPostUri,
                 purgeHistoryDeleteUri, restartPostUri]
      properties: {id: *text, statusQueryGetUri: *text, sendEventPostUri: *text, terminatePostUri: *text, suspendPostUri: *text,
                   resumePostUri: *text, rewindPostUri: *text, purgeHistoryDeleteUri: *text, restartPostUri: *text}
    DurableStatus:
      type: object
      description: The output of an instance that failed or was terminated says why.
      required: [name, instanceId, runtimeStatus, input, customStatus, output, createdTime, lastUpdatedTime]
      properties:
        name: *text
        instanceId: *text
        runtimeStatus: {$ref: "#/components/schemas/RuntimeStatus"}
        input: *payload
        customStatus: *payload
        output: *payload
        createdTime: *time
        lastUpdatedTime: *time
        historyEvents: {type: array, items: {$ref: "#/components/schemas/DurableEvent"}}
    DurableEvent:
      type: object
      required: [EventType, Timestamp]
      properties:
        EventType: {$ref: "#/components/schemas/EventType"}
        Timestamp: *time
        FunctionName: *text
        Name: *text
        ScheduledTime: *time
        FireAt: *time
        OrchestrationStatus: *ending
        Input: *payload
        Result: *payload
        Reason: *text
        Details: *text
