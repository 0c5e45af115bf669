"""The operations of AgentCore Memory's two services, by the names and paths that botocore's models give them."""

from memsteward.routes import Route

# Where the local server mounts both services.
PREFIX = "/agentcore"
_MEMORY = "/memories/{memory_id}"
_SESSIONS = f"{_MEMORY}/actor/{{actor_id}}/sessions"
_EVENT = f"{_SESSIONS}/{{session_id}}/events/{{event_id}}"
_RECORDS = f"{_MEMORY}/memoryRecords"

_TABLE = [
    ("resources.create_memory_resource", "POST", "/memories/create", 202),
    ("resources.list_memory_resources", "POST", "/memories/", 200),
    ("resources.get_memory_resource", "GET", f"{_MEMORY}/details", 200),
    ("resources.update_memory_resource", "PUT", f"{_MEMORY}/update", 202),
    ("resources.delete_memory_resource", "DELETE", f"{_MEMORY}/delete", 202),
    ("events.create_event", "POST", f"{_MEMORY}/events", 201),
    ("events.ingest_data", "POST", f"{_MEMORY}/ingest", 202),
    ("events.list_events", "POST", f"{_SESSIONS}/{{session_id}}", 200),
    ("events.get_event", "GET", _EVENT, 200),
    ("events.delete_event", "DELETE", _EVENT, 200),
    ("actors.list_actor_sessions", "POST", _SESSIONS, 200),
    ("actors.list_actors", "POST", f"{_MEMORY}/actors", 200),
    ("record_queries.list_memory_records", "POST", _RECORDS, 200),
    ("record_queries.retrieve_memory_records", "POST", f"{_MEMORY}/retrieve", 200),
    ("record_queries.get_memory_record", "GET", f"{_MEMORY}/memoryRecord/{{record_id}}", 200),
    ("record_writes.delete_memory_record", "DELETE", f"{_RECORDS}/{{record_id}}", 200),
    ("record_writes.batch_create_memory_records", "POST", f"{_RECORDS}/batchCreate", 201),
    ("record_writes.batch_update_memory_records", "POST", f"{_RECORDS}/batchUpdate", 200),
    ("record_writes.batch_delete_memory_records", "POST", f"{_RECORDS}/batchDelete", 200),
    ("resources.list_extraction_jobs", "POST", f"{_MEMORY}/extractionJobs", 200),
    ("resources.start_extraction_job", "POST", f"{_MEMORY}/extractionJobs/start", 200),
]

_STATUS_OF = {
    Route.of(name, method, path, "agentcore", frozenset({"agent"}), "agentcore"): status
    for name, method, path, status in _TABLE
}
AGENTCORE_ROUTES = {route.operation: route for route in _STATUS_OF}
STATUSES = {route.operation: status for route, status in _STATUS_OF.items()}
