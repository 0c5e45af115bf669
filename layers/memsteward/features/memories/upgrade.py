"""The forms in which earlier releases stored memories.

The records build on this module, so it cannot name their types. The one step that writes lies in `upgrade_marks`.
"""

from collections.abc import Sequence
from typing import Any

from memsteward import jsontext, limits
from memsteward.domain.expiry import BEFORE_ANY_DATE
from memsteward.domain.items import Item
from memsteward.kernel.call import Call
from memsteward.kernel.records import changed, owner_of
from memsteward.text.terms import terms

Fields = dict[str, Any]
# Among `past_ids`, it stands for the ids of the sessions that a version of release 0.1 cites.
UNKNOWN_ID = 0
_FINGERPRINT_TERMS = 64
# A source is stored as a list of these, to which later releases added the last ones.
_SOURCE_FIELDS = ("session_id", "session", "seq", "excerpt", "after_deletions", "agent")


def catalog_to_schema_2(fields: Fields, _: Item) -> Fields:
    return fields | {"tombstones": fields.get("withdrawals", [])}


def named_and_dated(fields: Fields, incarnation: str) -> Fields:
    """Release 0.1 gave a version no claim and no date of its own, in the table and in exports."""
    claim = fields.get("claim") or f"{incarnation}-{fields.get('version', 1)}"
    valid_from = fields["updated_at"] if fields.get("valid_from") is None else fields["valid_from"]
    return fields | {"claim": claim, "valid_from": valid_from}


def head_to_schema_2(fields: Fields, _: Item) -> Fields:
    if fields.get("past_sessions") and not fields.get("past_ids"):
        fields = fields | {"past_ids": [UNKNOWN_ID]}
    return named_and_dated(fields, fields["incarnation"])


def agent_cited_by(agent: str | None, cited_agents: Sequence[str] = ()) -> str | None:
    """Until release 0.3 a source named no agent. It is that of its memory or proposal, unless that cites several."""
    return None if cited_agents else agent or ""


def _with_agents(sources: list[list[Any]], agent: str | None) -> list[Fields]:
    named = (dict(zip(_SOURCE_FIELDS, source, strict=False)) for source in sources)
    return [source | {"agent": agent} if source.get("agent") is None else source for source in named]


def head_to_schema_3(fields: Fields, _: Item) -> Fields:
    agent = agent_cited_by(fields.get("agent"), fields.get("cited_agents", ()))
    return fields | {name: _with_agents(fields.get(name, []), agent) for name in ("sources", "retracted_by")}


def proposal_to_schema_2(fields: Fields, _: Item) -> Fields:
    """Release 0.1 hashed only the terms of a value. A rejected proposal has lost its value, so that hash must serve."""
    sources = _with_agents(fields.get("sources", []), agent_cited_by(fields.get("agent")))
    return fields | {"sources": sources, "spelling": fields.get("spelling") or " ".join(fields["fingerprint"])}


def spelling_of_0_1(call: Call, value: object) -> str:
    """The `spelling` that a proposal of release 0.1 with this value has after its upgrade."""
    value_terms = sorted(set(terms(jsontext.readable(value))))[:_FINGERPRINT_TERMS]
    return " ".join(call.tenant.ref("term", term)[:8] for term in value_terms)


def version_to_schema_2(fields: Fields, item: Item) -> Fields:
    return named_and_dated(fields, owner_of(item.key)[1])


def version_of(head: Any, past: Any) -> Any:
    """The rest of a version's upgrade, which needs its memory's agent."""
    agent = agent_cited_by(head.agent, head.cited_agents)
    sources, retracted_by = (
        [source._replace(agent=agent) if source.agent is None else source for source in cited]
        for cited in (past.sources, past.retracted_by)
    )
    return changed(past, sources=sources, retracted_by=retracted_by)


def put_result(result: Fields) -> Fields:
    """What answers a repeated `put_memory`. Release 0.1 noted no `valid_from`."""
    return {"valid_from": result["updated_at"]} | result


def is_from_0_1(claim: str, version: int) -> bool:
    """Any later claim ends in a random id."""
    return claim.endswith(f"-{version}")


def name_in_catalog(claim: str, version: int, updated_at: float) -> str:
    """How a catalog of any release names a version that a deletion spares."""
    return f"{updated_at}-{version}" if is_from_0_1(claim, version) else claim


def history_start(head: Any, earlier: Sequence[Any]) -> float:
    """From when the stored versions tell what held. Release 0.2 dropped the first written, and noted nothing."""
    if head.history_from is not None:
        return float(head.history_from)
    if head.version <= limits.MEMORY_HISTORY:
        return BEFORE_ANY_DATE
    # What it dropped began no later than the first write that is left, so only what began after that is certain.
    first_write = min(version.updated_at for version in [head, *earlier])
    starts: list[float] = [head.valid_from, *(each.valid_from for each in earlier if each.valid_from >= first_write)]
    return min(starts)
