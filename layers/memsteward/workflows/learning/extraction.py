"""Asking a model what from a session is worth remembering. All it can produce is proposals."""

from collections.abc import Iterator
from typing import Any

from memsteward import jsontext, limits
from memsteward.domain import credentials, messages
from memsteward.domain import extraction as rules
from memsteward.domain.pieces import without_rendered
from memsteward.domain.terms import terms
from memsteward.errors import ConflictError, UnavailableError
from memsteward.features.memories import proposals, revisions
from memsteward.features.memories.cache import Entry, readable_entries
from memsteward.features.memories.catalog import Catalog
from memsteward.features.memories.proposals import ProposalRecord
from memsteward.features.memories.records import org_area, project_area
from memsteward.features.sessions.records import Head, read_turns, require_session
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, scan
from memsteward.kernel.transaction import Transaction, earlier_result, transact
from memsteward.models.common import Listing
from memsteward.models.memories import Proposal, ProposalInput, SourceInput

_INPUT_CHARACTERS = 60_000
_TURN_CHARACTERS = 4000
_KNOWN_SHOWN = 100
_ANSWER_TOKENS = 1500
# Words that a model puts around a claim, and that say nothing about which claim it is.
_FRAMING = frozenset(terms("user users"))


def _conversation(call: Call, head: Head) -> list[dict[str, Any]]:
    """The latest of what was said, without tool output, system prompts or what a context had put there."""
    said, room = [], _INPUT_CHARACTERS
    for stored, turn in read_turns(call, head, newest_first=True):
        if turn["role"] not in ("user", "assistant"):
            continue
        if text := credentials.redact(without_rendered(messages.spoken_text(turn))).strip()[:_TURN_CHARACTERS]:
            said.append({"seq": stored.record.seq, "role": turn["role"], "text": text})
        if (room := room - len(text)) <= 0:
            break
    return said[::-1]


def _known(call: Call, head: Head) -> list[Entry]:
    project = project_area(call, head.record.project_ref) if head.record.project_ref else None
    return [
        entry
        for area in (call.areas.consented("memories"), project, org_area(call))
        for entry in readable_entries(call, area)
    ]


def _new_claims(
    call: Call, area: Area, head: Head, suggestions: list[rules.Suggestion], roles: dict[int, str]
) -> Iterator[ProposalInput]:
    catalog = Catalog.read(call, area)
    proposed = scan(call.table, ProposalRecord, proposals.proposals_area(area).heads)
    framing = set(proposals.fingerprint(call, _FRAMING))
    seen = [set(p.record.fingerprint) - framing for p in proposed if proposals.is_visible(call, catalog, p)]
    known = [(entry.value_terms - _FRAMING, entry.terms.keys() - _FRAMING) for entry in _known(call, head)]
    for suggestion in suggestions:
        seqs = [seq for seq in dict.fromkeys(suggestion.seqs) if seq in roles][: limits.SOURCES]
        # What only the assistant said may be an echo of a memory or of a tool's output.
        grounded = any(roles[seq] == "user" or suggestion.kind == "summary" for seq in seqs)
        if not grounded or credentials.find_credentials({suggestion.key: suggestion.value}):
            continue
        claim = set(terms(suggestion.value)) - _FRAMING
        hashed = set(proposals.fingerprint(call, claim))
        if any(rules.repeats(claim, value) or claim <= whole for value, whole in known):
            continue
        if not any(rules.repeats(hashed, other) for other in seen):
            seen.append(hashed)
            sources = [SourceInput(session_id=head.record.id, seq=seq) for seq in seqs]
            yield ProposalInput(key=suggestion.key, value=suggestion.value, kind=suggestion.kind, sources=sources)


def extract_proposals(call: Call, session_id: str) -> Listing[Proposal]:
    """Have the language model suggest memories from a session. They wait for approval."""

    def replay(result: dict[str, Any]) -> Listing[Proposal]:
        return Listing(items=[proposals.get_proposal(call, proposal_id) for proposal_id in result["ids"]])

    if (earlier := earlier_result(call, "user")) is not None:
        return replay(earlier)
    call.areas.require_consent("memories")
    read = require_session(call, session_id)
    if (model := call.backend.language_model) is None:
        raise UnavailableError("Extraction needs a language model, and this deployment has none configured.")
    said = _conversation(call, read)
    known = {e.head.record.key: e.text[: revisions.EXCERPT_CHARACTERS] for e in _known(call, read)[:_KNOWN_SHOWN]}
    request = jsontext.readable({"known": known, "turns": said})
    suggestions = rules.parse_suggestions(model.complete(rules.INSTRUCTIONS, request, _ANSWER_TOKENS)) if said else []

    def plan(transaction: Transaction) -> Listing[Proposal]:
        area = call.areas.require_consent("memories")
        Catalog.read(call, area).save(transaction)
        head = require_session(call, session_id)
        if (head.record.incarnation, head.record.deleted_turns) != (
            read.record.incarnation,
            read.record.deleted_turns,
        ):
            raise ConflictError("Turns were deleted while the model was reading them. Ask again.")
        claims = _new_claims(call, area, head, suggestions, {turn["seq"]: turn["role"] for turn in said})
        made = [proposals.propose(transaction, area, claim, revisions.cite(call, claim.sources)) for claim in claims]
        transaction.result = {"ids": [proposal.id for proposal in made]}
        return Listing(items=made)

    return transact(call, "user", plan, replay)
