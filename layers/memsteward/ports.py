"""What the services need from the outside world. Adapters raise `UnavailableError` when theirs is down."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, runtime_checkable

from memsteward.domain.items import Item, Key, Operation, Page, Range, TableName
from memsteward.errors import UnavailableError
from memsteward.retrieval.passages import DocumentQuery, IndexedDocument, PassageHit


class DiskFullError(UnavailableError):
    """A local store has no room. Nothing of the write was applied."""


class Table(Protocol):
    """The control and data tables. All reads but `due` are strongly consistent."""

    def get(self, key: Key) -> Item | None: ...

    def get_many(self, keys: Sequence[Key]) -> dict[Key, Item]: ...

    def query(self, span: Range, *, limit: int | None = None, descending: bool = False) -> Page:
        """One page, of at most 1 MB. A page can be empty without being the last."""

    def write(self, operations: Sequence[Operation]) -> None:
        """Apply all or none; raises `ConditionFailedError` if an expected revision is not the stored one."""

    def delete_many(self, keys: Sequence[Key]) -> None:
        """Delete unconditionally and not atomically."""

    def due(
        self, table: TableName, shard: int, until: float, *, after: tuple[int, Key] | None = None, since: int = 0
    ) -> list[tuple[int, Key]]:
        """One page of due times and keys, oldest first; empty at the end. May lag behind writes."""

    def has_held(self, partition: str) -> bool:
        """False only if the store knows that no item was ever written to this partition of the data table."""

    def note_purged(self, partition: str) -> None:
        """Everything of this partition's owner is deleted, so any rewrite from now on also serves its `scrub`."""

    def scrub(self, partition: str | None = None) -> None:
        """Remove what deleted items left in the store's own files, where that is possible: all, or one partition's."""

    def is_rewriting(self) -> bool:
        """Whether a write would now have to wait for a `scrub`."""


class InProcess:
    """Marks a table that waits for no network, so its reads gain nothing from running side by side."""


class DocumentIndex(Protocol):
    """One search index over approved documents, holding the vectors of one model or none."""

    @property
    def settle_seconds(self) -> float:
        """How long a write or delete may take to show in `search` and `revisions`."""

    @property
    def write_seconds(self) -> float:
        """How long after it began a `put` can still land."""

    def put(self, document: IndexedDocument) -> None:
        """Store one revision, creating the index if need be. Repeating it changes nothing."""

    def delete(self, revision: str, passage_count: int) -> None:
        """Remove a revision by its passage ids, even one that is not visible yet. Absent is fine."""

    def search(self, query: DocumentQuery) -> list[PassageHit]:
        """The best passages first, with scores from 0 to 1."""

    def revisions(self, tenant: str, document: str | None = None) -> dict[str, int]:
        """Each revision of which anything is stored, with a passage count that `delete` can take."""

    def scrub(self) -> None:
        """Remove what deleted passages left in the index's own files, where that is possible."""

    def drop(self) -> None: ...


class Embedder(Protocol):
    @property
    def model(self) -> str:
        """The spec that names this model and size, such as `onnx:Xenova/all-MiniLM-L6-v2`."""

    def embed(self, texts: Sequence[str], purpose: Literal["query", "passage"]) -> list[list[float]]:
        """One unit vector for each text."""


@runtime_checkable
class RemoteEmbedder(Embedder, Protocol):
    """An embedder whose requests count against a quota."""

    texts_per_request: int


class LanguageModel(Protocol):
    """Writes summaries, and finds what is worth remembering.

    Learning asks twice for a batch of turns, once to read it and once to verify what was read. `instructions` then
    describes the JSON in `text` and the JSON that is wanted. Reasoning in `<think>` tags, prose and code fences around
    the answer are ignored.

    The adapter for Bedrock asks for that answer through Converse tool use, and the one for OpenAI through a JSON
    schema in `response_format`. Where a model or a host refuses that, it is asked in words.
    """

    @property
    def model(self) -> str: ...

    def complete(self, instructions: str, text: str, max_tokens: int) -> str:
        """The answer. Raises `CutOffError`, `FilteredError` or `TooLongError` of `domain.answers` if need be."""


@runtime_checkable
class StructuredModel(LanguageModel, Protocol):
    """A language model that can be held to a JSON schema. Any other is only asked for JSON in words."""

    def complete_json(self, instructions: str, text: str, max_tokens: int, schema: Mapping[str, Any]) -> str:
        """As `complete`. A provider may ignore the schema, so the answer still has to be checked."""


class Signer(Protocol):
    """ECDSA over P-256 with SHA-256; signatures are DER."""

    def sign(self, message: bytes) -> bytes: ...

    def public_key_pem(self) -> str: ...


class TokenVerifier(Protocol):
    def claims(self, token: str) -> Mapping[str, object]:
        """A valid JWT's `sub`, `exp`, `tenant`, `roles`, `groups` and `agent`; `UnauthenticatedError` for any other."""


class JobQueue(Protocol):
    def notify(self, keys: Sequence[Key], delay_seconds: int = 0) -> None:
        """Ask a worker to run these stored jobs."""


class ErasureWorkflow(Protocol):
    def start(self, tenant: str, erasure: str, attempt: int) -> None:
        """Run an erasure's steps. Starting the same attempt twice runs it once."""


class Events(Protocol):
    def publish(self, detail_type: str, detail: Mapping[str, object]) -> None: ...


class UsageLog(Protocol):
    def totals(self, start: int, end: int) -> Mapping[str, Mapping[str, int]]:
        """By tenant, the sums of the counts that were logged from `start` until before `end`."""


class Meter(Protocol):
    def record(self, name: str, value: float, unit: Literal["Count", "Percent", "Seconds"]) -> None: ...

    def flush(self) -> None:
        """Send what was recorded; called once at the end of each invocation."""
