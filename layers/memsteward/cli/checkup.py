"""The checks of `memsteward doctor`. All that they store belongs to one throwaway user, whom the last ones erase."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple, TypeVar

from memsteward.cli import output
from memsteward.client import Memsteward
from memsteward.domain.receipts import why_invalid
from memsteward.domain.summaries import STARTS_AT_TURNS
from memsteward.environment.extras import MissingExtraError, needing
from memsteward.errors import MemstewardError, NotFoundError, UnavailableError
from memsteward.models.privacy import Receipt

T = TypeVar("T")
Status = Literal["ok", "warning", "skipped", "failed"]
SESSION, KEY, FACT = "doctor", "lighthouse", "The lighthouse keeper paints the lantern room every spring."
# Should the erasure fail too, what the checks wrote still goes.
_TTL_SECONDS = 3600
_LOG = "Read the log of the server, or on AWS of the `{}` function."


class Finding(NamedTuple):
    check: str
    status: Status
    detail: str
    advice: str = ""


class _NotOkError(Exception):
    def __init__(self, detail: str, status: Status = "failed", advice: str | None = None) -> None:
        self.detail, self.status, self.advice = detail, status, advice


def _expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise _NotOkError(otherwise)


class Checkup:
    def __init__(self, client: Memsteward, timeout: float, documents: bool, report: Callable[[Finding], None]) -> None:
        self.name = f"memsteward-doctor-{secrets.token_hex(8)}"
        # In a group of its own, so that nobody else's search can find its document.
        self._client, self._user = client, client.for_user(self.name, [self.name])
        self._timeout, self._documents, self._report = timeout, documents, report
        self._roles: list[str] = []
        self._receipt: Receipt | None = None

    def _eventually(self, look: Callable[[], T], otherwise: str) -> T:
        deadline, pause = time.monotonic() + self._timeout, 0.05
        while True:
            with suppress(NotFoundError):
                if found := look():
                    return found
            _expect(time.monotonic() < deadline, f"{otherwise} after {self._timeout:g} s.")
            pause = min(pause * 1.5, 2)
            time.sleep(pause)

    def _server(self) -> str:
        return f"version {self._client.health().version} at {self._client.url}"

    def _key(self) -> str:
        identity = self._client.whoami()
        self._roles = identity.roles
        _expect("agent" in identity.roles, "The key lacks the role `agent`, which a throwaway user needs.")
        # An outage is better named by the checks that follow.
        with suppress(UnavailableError):
            may_erase = self._user.get_overview().may_export_and_erase
            _expect(may_erase, "The key names an agent or lacks the right to erase, so the throwaway user would stay.")
        return f"tenant {identity.tenant}, roles {', '.join(identity.roles)}"

    def _sessions(self) -> str:
        self._user.put_session(SESSION, ttl_seconds=_TTL_SECONDS)
        turns = [{"role": ("user", "assistant")[n % 2], "content": f"{FACT} ({n})"} for n in range(STARTS_AT_TURNS + 1)]
        self._user.append_turns(SESSION, turns)
        read = [turn.content for turn in self._user.list_turns(SESSION).items]
        _expect(read == [turn["content"] for turn in turns], "The turns did not come back as they were written.")
        return "turns written and read back"

    def _memories(self) -> str:
        self._user.put_consent(memories=True)
        self._user.put_memory(KEY, FACT, ttl_seconds=_TTL_SECONDS)
        found = self._user.search(FACT, types=["memory"])
        _expect(any(hit.id == KEY and hit.scope == "user" for hit in found.items), "Search did not find the memory.")
        if "embeddings" in found.degraded:
            advice = "If that is not meant, check the embedder setting and, on AWS, access to its Bedrock model."
            raise _NotOkError("A memory was written and found, by keywords alone.", "warning", advice)
        return "a memory written and found"

    def _context(self) -> str:
        context = self._user.context(100_000, session_id=SESSION, query=FACT, types=["memory"])
        _expect(context.messages and FACT in context.system + context.retrieved, "The context lacks what was stored.")
        return "built from the session and the memory"

    def _jobs(self) -> str:
        summary = self._eventually(lambda: self._user.get_summary(SESSION), "The session has no summary")
        return f"a summary made in the background ({summary.model_id})"

    def _document(self) -> str:
        if not self._documents or "maintainer" not in self._roles:
            raise _NotOkError("The key lacks the role `maintainer`." if self._documents else "As asked.", "skipped", "")
        if not self._user.health().document_search:
            raise _NotOkError("The deployment has no document search.", "skipped", "")
        user, only_own = self._user, [self.name]
        draft = user.put_document(self.name, self.name, groups=only_own, subjects=only_own, ttl_seconds=_TTL_SECONDS)
        user.approve_document(self.name, draft.etag)
        waiting = f"Waiting up to {self._timeout:g} s for the document index, which can take a minute to wake."
        with output.remarking_if_slow(waiting):
            self._eventually(lambda: user.get_document(self.name).indexed, "The document is not indexed")
        self._eventually(
            lambda: self.name in [hit.id for hit in user.search(self.name, types=["document"]).items],
            "Search does not find the document",
        )
        return "approved, indexed and found"

    def _exported(self) -> list[str]:
        return [record.type for record in self._user.paginate(self._user.export)]

    def _export(self) -> str:
        types = self._exported()
        _expect({"session", "turn", "memory"} <= set(types), "The export lacks what was stored.")
        return f"{len(types)} records"

    def _erasure(self) -> str:
        erasure = self._user.request_erasure(request_id=self.name)
        _expect(not self._exported(), "The user's data can still be read.")

        def ended() -> Receipt | None:
            now = self._user.get_erasure(erasure.id)
            _expect(now.status != "failed", f"Erasure {erasure.id} failed. It stays fenced, and is retried.")
            return now.receipt

        self._receipt = self._eventually(ended, f"Erasure {erasure.id} has no receipt")
        return f"the throwaway user is erased ({erasure.id})"

    def _signature(self) -> str:
        assert self._receipt is not None
        try:
            with needing("verify"):
                reason = why_invalid(self._receipt.model_dump(), self._client.receipt_key().public_key)
        except MissingExtraError as error:
            raise _NotOkError("Not checked.", "skipped", error.detail) from None
        _expect(reason is None, f"The receipt is not valid: {reason}.")
        return f"signed by key {self._receipt.key_id}"

    def _check(self, *checks: tuple[str, Callable[[], str], str]) -> bool:
        """Each has a name, a step and advice for its failure. They end at the first that fails, with False."""
        for name, step, advice in checks:
            try:
                finding = Finding(name, "ok", step())
            except _NotOkError as found:
                finding = Finding(name, found.status, found.detail, advice if found.advice is None else found.advice)
            except MemstewardError as error:
                finding = Finding(name, "failed", error.detail, advice)
            self._report(finding)
            if finding.status == "failed":
                return False
        return True

    def run(self) -> None:
        """It erases its user whatever happens after the first write, an interruption included."""
        if not self._check(
            ("server", self._server, "Check MEMSTEWARD_URL, or start a server with `memsteward serve`."),
            ("key", self._key, "Set MEMSTEWARD_KEY to a key from `memsteward tenants key`."),
        ):
            return
        try:
            self._check(
                ("sessions", self._sessions, _LOG.format("sessions")),
                ("memories", self._memories, _LOG.format("memories")),
                ("context", self._context, _LOG.format("retrieval")),
                ("export", self._export, _LOG.format("privacy")),
                ("jobs", self._jobs, f"{_LOG.format('worker')} Check its queue, and access to the language model."),
            )
            self._check(("documents", self._document, f"{_LOG.format('worker')} Check the search index."))
        finally:
            again = f"{_LOG.format('erasure_steps')} Then run `memsteward erase --user {self.name}`."
            self._check(
                ("erasure", self._erasure, again),
                ("receipt", self._signature, "Check that every function has the same signing key."),
            )
