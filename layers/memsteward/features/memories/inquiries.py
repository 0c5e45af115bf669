"""Following a claim to all that states it: turns, other memories and proposals.

The request does what it can before it answers. A job reads what is left, and asks the judge.
"""

from collections.abc import Sequence
from functools import partial

from memsteward.domain.answers import FilteredError
from memsteward.errors import ThrottledError, UnavailableError
from memsteward.features.claims import candidates, judge, matching, rules
from memsteward.features.claims.inquiry import Inquiry, Outcome, examine
from memsteward.features.claims.marking import fitting, load_mark, put_mark, save_mark
from memsteward.features.claims.marks import read_marks
from memsteward.features.claims.records import GUESSES, Finding, Mark, term_hash
from memsteward.features.claims.survey import note_survey
from memsteward.features.claims.words import Sentence
from memsteward.features.memories import siblings
from memsteward.features.memories.siblings import Sibling
from memsteward.kernel import registry
from memsteward.kernel.at_once import run_at_once
from memsteward.kernel.call import Call
from memsteward.kernel.faults import log_failure
from memsteward.kernel.indexes import active_embedder, embeds
from memsteward.kernel.query_embedding import embed_query
from memsteward.kernel.records import Stored, changed
from memsteward.kernel.transaction import Transaction, transact
from memsteward.ports import LanguageModel

# The job holds the claim's text, so it gives up before a day has passed.
_LONGEST_SECONDS = 22 * 3600
_FIRST_RETRY_SECONDS = 120
_MEMORIES_JUDGED, _MOST_DOUBTFUL_MEMORIES = 10, 10


def open_inquiry(
    transaction: Transaction, mark: Mark, text: str, phrases: Sequence[str] = (), memory: str | None = None
) -> None:
    """Store a mark. Its hashes apply from the commit on, and the inquiry adds what only the claim's text can find."""
    before = load_mark(transaction.call, mark.claim)
    stored = put_mark(transaction, mark)
    if stored is None or (before and (before.record.standing, before.record.at) == (stored.standing, stored.at)):
        return
    ends_dispute = before is not None and before.record.standing == "disputed"
    if ends_dispute or (stored.standing != "cited" and stored.reach != "sources"):
        job = Inquiry(
            claim=mark.claim,
            text=text,
            phrases=list(phrases),
            memory=memory,
            at=stored.at,
            opened_at=transaction.call.now,
            ends_dispute=ends_dispute,
        )
        run_at_once(transaction, job, _before_answering, mark.claim)


def is_judging(call: Call, claim: str) -> bool:
    job = call.areas.user_partition.within("job", Inquiry.KIND).key(claim)
    return call.backend.language_model is not None and call.table.get(job) is not None


def _current_mark(call: Call, job: Inquiry) -> Stored[Mark] | None:
    """None if the claim has met another fate since the inquiry was opened."""
    stored = load_mark(call, job.claim)
    return stored if stored and stored.record.at == job.at else None


def _save(
    job: Inquiry, found: Mark, findings: Sequence[Finding], released: Sequence[str], transaction: Transaction
) -> None:
    stored = _current_mark(transaction.call, job)
    if stored is None or stored.record.standing != found.standing:
        return
    old = stored.record
    # A sentence that is withheld stays so, and one that is certain stays certain.
    ordered = sorted([*old.findings, *findings], key=lambda each: (each.doubtful, each.grounds in GUESSES))
    merged: dict[str, Finding] = {}
    for finding in ordered:
        merged.setdefault(finding.id, finding)
    learnt = {name: getattr(found, name) for name in ("wording", "awaited", "is_complete", "doubtful_memories")}
    mark = changed(
        old,
        **learnt,
        findings=fitting(merged.values()),
        released=sorted({*old.released, *released}),
        agents=sorted({*old.agents, *found.agents}),
    )
    if mark != old:
        new = (each for each in mark.findings if each.id in released or not (each.doubtful or each in old.findings))
        save_mark(transaction, stored, mark, {finding.place for finding in new})


def _reaches_memories(mark: Mark) -> bool:
    return mark.withholds and mark.reach == "everything"


def _inquire(call: Call, job: Inquiry, mark: Mark, *, in_background: bool) -> tuple[Outcome, list[Sibling]]:
    effort, embedder = candidates.FOR_A_REVISION, None
    if _reaches_memories(mark):
        effort = candidates.FOR_A_JOB if in_background else candidates.FOR_A_REQUEST
        embedder = active_embedder(call.backend) if embeds(call.backend) else None
    query = embed_query(call.backend, embedder, job.text)
    outcome = examine(call, job, mark, query, embedder, effort, neighbours=in_background)
    others = siblings.find(call, job, outcome.mark, query, embedder) if _reaches_memories(mark) else []
    if in_background:
        # One that was written in the same instant as the mark, and that the request did not see, came after it.
        seen = [each for each in others if mark.claim in each.head.record.withheld_by]
        others = [each for each in others if each in seen or each.head.record.life.renewed_at < mark.at]
    doubtful = [each.ref for each in others if not each.grounds and each.likeness >= matching.DOUBTFUL]
    agents = {each.turn.agent for each in outcome.sentences if each.turn.agent}
    outcome.mark = changed(
        outcome.mark,
        doubtful_memories=doubtful[:_MOST_DOUBTFUL_MEMORIES],
        is_complete=outcome.is_complete,
        agents=sorted(agents),
    )
    transact(call, "user", partial(_save, job, outcome.mark, outcome.findings(), ()))
    for sibling in others:
        if sibling.grounds:
            siblings.withhold(call, mark, sibling, sibling.grounds)
    if mark.standing == "forgotten" and _reaches_memories(mark):
        siblings.drop_proposals(call, job, mark)
    if mark.reach == "everything":
        registry.after_inquiry(call)
    return outcome, others


def _to_judge(job: Inquiry, outcome: Outcome, others: Sequence[Sibling]) -> list[judge.Candidate]:
    """A revision is judged only if it has marked one of the user's own sentences on a guess."""
    if outcome.mark.standing == "superseded":
        guesses = (each for each in outcome.sentences if each.grounds in GUESSES)
        if not any(each.turn.role == "user" for each in guesses):
            return []
    memories = [
        each for each in others if each.grounds != "named" and siblings.is_changeable(outcome.mark, each.head.record)
    ]
    notes = [judge.Candidate(each.ref, "note", each.text) for each in memories[:_MEMORIES_JUDGED]]
    return [*judge.candidates_of(outcome), *notes] if job.text else []


def _ask_judge(call: Call, model: LanguageModel, job: Inquiry, outcome: Outcome, others: Sequence[Sibling]) -> None:
    shown = _to_judge(job, outcome, others)
    if not shown:
        return
    mark, revealing = outcome.mark, judge.revealing(model, job.text, shown)
    cleared = {candidate.id for candidate in shown} - revealing
    # An echo goes free with the last of the sentences that it repeats.
    bound = {echo.finding.id for echo in outcome.echoes if echo.origin not in cleared}
    cleared |= {echo.finding.id for echo in outcome.echoes} - bound - revealing
    added = [
        each._replace(grounds="judged").finding()
        for each in outcome.sentences
        if each.id in revealing and rules.can_state(mark, each.turn, Sentence(each.text, 0, term_hash(call)))
    ]
    transact(call, "user", partial(_save, job, mark, added, sorted(cleared)))
    for sibling in others:
        if sibling.ref in revealing and not sibling.grounds:
            siblings.withhold(call, mark, sibling, "judged")
    if others:
        siblings.release(call, mark.claim, cleared)
    if _reaches_memories(mark):
        registry.after_inquiry(call)


def _mark_to_inquire_into(call: Call, job: Inquiry) -> Mark | None:
    """The end of a dispute needs no inquiry, and only lets go of other memories."""
    stored = _current_mark(call, job)
    if job.ends_dispute:
        registry.after_inquiry(call)
    if stored and stored.record.standing == "cited":
        siblings.release(call, job.claim)
        return None
    return stored.record if stored else None


def _survey(call: Call, outcome: Outcome) -> None:
    if outcome.every_writing:
        note_survey(call, read_marks(call), *outcome.every_writing)


def _before_answering(call: Call, stored: Stored[Inquiry]) -> float | None:
    job = stored.record
    mark = _mark_to_inquire_into(call, job)
    if mark is None:
        return None
    outcome, others = _inquire(call, job, mark, in_background=False)
    _survey(call, outcome)
    has_more_to_read = _reaches_memories(mark) and (outcome.embedder_failed or not outcome.is_complete)
    is_to_be_judged = call.backend.language_model and _to_judge(job, outcome, others)
    return 0 if has_more_to_read or is_to_be_judged else None


def finish_inquiry(call: Call, stored: Stored[Inquiry]) -> float | None:
    """If the judge fails, all that was withheld stays so."""
    job, age = stored.record, call.now - stored.record.opened_at
    mark = _mark_to_inquire_into(call, job) if age < _LONGEST_SECONDS else None
    if mark is None:
        return None
    # The waits double, so a model that is down is asked about ten times.
    retry = min(max(age, _FIRST_RETRY_SECONDS), _LONGEST_SECONDS - age)
    outcome, others = _inquire(call, job, mark, in_background=True)
    try:
        if call.backend.language_model:
            _ask_judge(call, call.backend.language_model, job, outcome, others)
    except FilteredError:
        call.backend.meter.record("ModelAnswersUnusable", 1, "Count")
    except (UnavailableError, ThrottledError) as error:
        log_failure("the judge", error)
        return retry
    _survey(call, outcome)
    return retry if outcome.embedder_failed else None
