"""The published limits. The comment above each is its line in the reference."""

KB = 1024
MB = 1024 * KB

# An id or a key.
ID_BYTES = 512
# A request.
REQUEST_BYTES = 4 * MB
# An AgentCore request to the local server.
EVENT_BYTES = 10 * MB
# An AgentCore request on AWS, where Lambda bounds it. Each quotation mark and backslash counts twice.
LAMBDA_EVENT_BYTES = 6_200_000
# A request that imports records, one of which may be such an event. On AWS, Lambda bounds it at 6 MB.
IMPORT_BYTES = EVENT_BYTES + MB
# An answer. A page or a context ends before that.
RESPONSE_BYTES = 5_000_000
# A turn, or a session's `state`.
TURN_BYTES = STATE_BYTES = 2 * MB
# A document's text.
DOCUMENT_BYTES = 20 * MB
# The part of it in one request. The clients send a longer text in parts.
DOCUMENT_PART_BYTES = 2 * MB
# The parts of one text.
DOCUMENT_PARTS = 100
# The pause between two of them, after which the upload is deleted.
UPLOAD_SECONDS = 3600
# The value of a memory, a scratch note or a store item.
VALUE_BYTES = 256 * KB
# `metadata`, or a `filter`.
METADATA_BYTES = 16 * KB
# Levels of nesting in JSON.
JSON_DEPTH = 64
# Turns in one append.
TURNS_PER_REQUEST = 50
# A document's subjects, or a memory's sources.
SUBJECTS = SOURCES = 20
# Groups in one list.
GROUPS = 50
# Projects that one key names.
KEY_PROJECTS = 50
# Entries in a notebook.
NOTEBOOK_ENTRIES = 200
# Memories of a user, a project or the organisation.
MEMORIES = 10_000
# The index of those memories: 6 bytes for each distinct term of each, with its key and metadata.
MEMORY_INDEX_BYTES = 128 * MB
# Those of them that have changed since the `as_of` of a search or a context. Each costs a read of its history.
REVISED_SINCE = 3_000
# Turns in all of a user's episodes.
ARCHIVED_TURNS = 100_000
# Versions in a memory's history. The oldest give way.
MEMORY_HISTORY = 20
# A lifetime.
TTL_SECONDS = 100 * 365 * 86_400
