"""Loading an evaluation file's own data into a temporary backend."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from memsteward.cli import output
from memsteward.cli.evaluation import Connect
from memsteward.cli.evaluation_file import QuestionSet
from memsteward.client import Memsteward
from memsteward.client.batches import append_all
from memsteward.environment.extras import needing
from memsteward.errors import naming

with needing("server"):
    from memsteward.application import Application
    from memsteward.entrypoints.in_process import URL, InProcessTransport
    from memsteward.local import folder
    from memsteward.runtime.settings import Settings
    from memsteward.workflows.erasure.tenants import create_tenant


@contextmanager
def loaded(sets: Sequence[QuestionSet], embedder: str) -> Iterator[Connect]:
    """Clients of a backend that holds the sets' data, fully indexed. No setting of the environment reaches it."""
    with TemporaryDirectory(prefix="memsteward-eval-") as directory:
        runner = folder.open_folder(Path(directory), Settings(search_kind="embedded", embedder=embedder))
        try:
            backend = runner.backend
            # A model that cannot be loaded should fail now, and not after everything has been stored.
            if model := backend.open_embedder(embedder):
                model.embed(["ready"], "query")
            key, transport = create_tenant(backend, "evaluation"), InProcessTransport(Application(backend))

            def connect(user: str | None, groups: list[str] | None) -> Memsteward:
                return Memsteward(URL, key, user=user, groups=groups or (), transport=transport)

            with output.remarking_if_slow("Loading and indexing the file's data..."):
                for each in sets:
                    _load(connect(each.user, None), each)
                while runner.work():
                    pass
            yield connect
        finally:
            folder.close_folder(runner)


def _load(client: Memsteward, data: QuestionSet) -> None:
    client.put_consent(memories=True, episodes=True)
    for session in data.sessions:
        with naming(f"The session {session.id}"):
            append_all(client, session.id, session.turns)
            client.archive_session(session.id)
    for memory in data.memories:
        with naming(f"The memory {memory.key}"):
            client.put_memory(memory.key, memory.value, kind=memory.kind, metadata=memory.metadata)
    for document in data.documents:
        with naming(f"The document {document.id}"):
            draft = client.put_document(document.id, **document.model_dump(exclude={"id"}))
            client.approve_document(document.id, draft.etag)
