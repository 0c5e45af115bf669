"""Forgetting a memory or something that was said, and telling the caller what came of it."""

from typing import Any

from memsteward.errors import NotFoundError
from memsteward.features.claims.candidates import FOR_A_REQUEST
from memsteward.features.claims.gathering import gather
from memsteward.features.claims.marking import put_mark, some_sessions
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.claims.places import read_places
from memsteward.features.claims.records import Finding, Mark, Place, lineage_of, sentence_id, whole_turn_id
from memsteward.features.claims.writings import Wanted
from memsteward.features.episodes import records as episodes
from memsteward.features.episodes.deletion import copy_of
from memsteward.features.episodes.records import EpisodeTurn
from memsteward.features.memories import operations, ownership, siblings
from memsteward.features.memories.entry import MemoryEntry
from memsteward.features.memories.inquiries import is_judging
from memsteward.features.memories.proposals import USER
from memsteward.features.memories.records import is_listed
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.withholding import new_mark, withhold_claim
from memsteward.kernel.call import Call
from memsteward.kernel.records import changed, load_many
from memsteward.kernel.transaction import Transaction, no_answer, transact
from memsteward.models.common import as_time
from memsteward.models.forgetting import (
    ArchivedTurn,
    ForgetInput,
    Forgotten,
    OfferedMemory,
    Withheld,
    Withholding,
    WithholdInput,
)
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.text.sentences import sentences
from memsteward.workflows.forgetting.withheld import (
    SHOWN_CHARACTERS,
    memories_withheld,
    notebook_entries_withheld,
    sentences_withheld,
    writings_withheld,
)
from memsteward.workflows.forgetting.writings import surveyed_writings

_MOST_SHOWN = 100


def _still_said(call: Call, marks: Marks, mark: Mark) -> list[ArchivedTurn]:
    doubtful = [finding for finding in mark.findings if finding.doubtful]
    turns = read_places(call, mark, {finding.place for finding in doubtful})
    offered = {}
    for finding in doubtful:
        turn = turns.get(finding.place)
        if turn is None or not call.caller.lists(turn.agent):
            continue
        served = sentences(marks.served_text(call, turn))
        texts = [text for text in served if sentence_id(call, turn, text) == finding.id]
        head = episodes.find_episode(call.as_agent(turn.agent), turn.session_id)
        copy = copy_of(call, head, turn.session, turn.seq) if head and texts else None
        if copy and finding.place not in offered:
            offered[finding.place] = ArchivedTurn(
                episode_id=turn.session_id,
                agent=turn.agent,
                seq=copy.record.seq,
                role=turn.role,
                text=texts[0][:SHOWN_CHARACTERS],
                occurred_at=as_time(turn.said_at),
            )
    return list(offered.values())


def _still_remembered(call: Call, mark: Mark) -> list[OfferedMemory]:
    if not mark.doubtful_memories:
        return []
    view = ScopeView.of_user(call)
    found = (siblings.find_by_ref(view, ref) for ref in mark.doubtful_memories)
    offered = []
    for head in found:
        if head and not head.record.is_withheld and is_listed(call, head.record):
            record, text = head.record, MemoryEntry(head).text[:SHOWN_CHARACTERS]
            offered.append(OfferedMemory(key=record.key, text=text, scope=record.scope))
    return offered


def _outcome(call: Call, claim: str, text: str) -> Withholding:
    """What the caller may see of all that is withheld for a claim, and for the earlier claims of its memory."""
    marks, outcome = read_marks(call), Withholding(judging=is_judging(call, claim))
    own = [mark for mark in marks.all if lineage_of(mark.claim) == lineage_of(claim)]
    withheld: dict[str, Withheld] = {}
    for mark in sorted(own, key=lambda mark: mark.claim != claim):
        for each in sentences_withheld(call, marks, mark, mark.places[: max(0, _MOST_SHOWN - len(withheld))]):
            withheld.setdefault(each.id.rpartition(".")[2], each)
        if mark.claim == claim:
            outcome.still_said = _still_said(call, marks, mark)
            outcome.still_remembered = _still_remembered(call, mark)
    outcome.withheld = [*withheld.values(), *memories_withheld(call, claim)[:_MOST_SHOWN]]
    outcome.withheld += notebook_entries_withheld(call, marks, claim)[:_MOST_SHOWN]
    writings = surveyed_writings(call, marks)
    if writings is None:
        writings = gather(call, Wanted(some_sessions(call)[0], FOR_A_REQUEST.writings, EmbeddedQuery(text))).writings
    outcome.withheld += writings_withheld(call, marks, writings, lineage_of(claim))[:_MOST_SHOWN]
    return outcome


def _claim_in(result: dict[str, Any]) -> str:
    return str(result.get("claim", ""))


def forget(call: Call, body: ForgetInput) -> Withholding:
    """Withhold something that was said, with or without a memory of it, from all that a model is shown.

    It reaches the sentences of earlier turns, summaries, excerpts, the user's memories and their earlier versions,
    goals, notes, what they wrote in notebooks and their store's items, and deletes none of them. A pending proposal
    that says the same is removed. A named agent reaches only its own. In a chat, an exchange that is under way stays
    whole until it is answered. A listed turn names its withheld sentences, and `for_model` takes them out.

    Meaning is compared across the whole archive. Of what is not archived, the request reads 24 sessions and 40 notes or
    items of each kind, and its job the latest 500 of each. Beyond those, and for a correction, only words are compared.

    With a language model the answer says `judging`, and a job shows the model the claim and about 40 candidates. If
    that fails, all stays withheld. The job keeps the claim's text for less than a day; then only places and keyed
    hashes remain.
    """

    def plan(transaction: Transaction) -> str:
        transaction.result = {"claim": withhold_claim(transaction, body.about or "", phrases=body.phrases)}
        return _claim_in(transaction.result)

    return _outcome(call, transact(call, "user", plan, _claim_in), " ".join([body.about or "", *body.phrases]))


def forget_and_offer(call: Call, key: str, common: bool = False) -> Forgotten:
    """Forget one of the user's memories as DELETE does. List what was withheld with it, and the doubtful cases."""
    USER.require_writer(call)
    texts = [key]

    def plan(transaction: Transaction) -> str:
        head = operations.forget(transaction, USER, key)
        texts.append(MemoryEntry(head).text)
        transaction.result = {"claim": head.record.claim}
        return _claim_in(transaction.result)

    claim = transact(ownership.to_change(call, USER, key, common=common), "user", plan, _claim_in)
    return Forgotten(key=key, **dict(_outcome(call, claim, " ".join(texts))))


def withhold_turns(call: Call, episode_id: str, body: WithholdInput) -> None:
    """Keep archived turns out of search, contexts, summaries and learning for good. The transcript stays as it is."""

    def plan(transaction: Transaction) -> None:
        head = episodes.require_episode(call, episode_id)
        turns = episodes.turns_of(head.key, head.record.incarnation)
        keys = {seq: episodes.turn_key(turns, seq) for seq in body.seqs}
        found, findings = load_many(call.table, EpisodeTurn, keys.values()), []
        for seq, key in keys.items():
            if key not in found or not head.record.shows(seq):
                raise NotFoundError(f"The episode has no turn {seq}.")
            place = Place(episode_id, *episodes.origin_of(head.record, found[key].record))
            findings.append(Finding(whole_turn_id(call, place), place, "named"))
        put_mark(transaction, changed(new_mark(call), findings=findings))

    transact(call, "user", plan, no_answer)
