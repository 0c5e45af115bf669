"""Folding turns into a summary."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from memsteward import jsontext
from memsteward.domain import summaries as rules
from memsteward.domain.answers import CutOffError, FilteredError, TooLongError, without_reasoning
from memsteward.features.claims.documents import Documents
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.claims.records import MarksToken, token_key
from memsteward.features.sessions import records
from memsteward.features.sessions.records import Head, SentTurn, SessionHead, SummaryRecord
from memsteward.features.sessions.spoken import spoken
from memsteward.kernel import guards
from memsteward.kernel.call import Call
from memsteward.kernel.daily_calls import take_call
from memsteward.kernel.faults import logger
from memsteward.kernel.records import load, revision_of
from memsteward.kernel.resources import living
from memsteward.kernel.transaction import Transaction
from memsteward.ports import LanguageModel
from memsteward.providers import messages
from memsteward.text import tokens

_TURNS_PER_BATCH = 100
_CHARACTERS_PER_TURN = 2000
# Far more than a summary needs, because a model's reasoning counts against the limit. A retry gets the larger.
_ANSWER_TOKENS, _LONG_ANSWER_TOKENS = 2000, 4000
# After this many failures, turns whose summary is cut off again are folded in without the model.
_MOST_FAILURES = 4


def last_to_summarise(call: Call, head: Head, at_least_to: int) -> int:
    """The last turn to summarise: before the kept ones, and not between a tool call and its results."""
    if at_least_to >= head.record.last_seq:
        return head.record.last_seq
    newest = records.read_turns(call, head, newest_first=True, size=rules.KEPT_TURNS + 5)
    for count, (stored, sent) in enumerate(newest, 1):
        enough_kept = count >= rules.KEPT_TURNS or stored.record.seq <= at_least_to + 1
        if enough_kept and not messages.results(sent):
            return stored.record.seq - 1
    return 0


def chain_hash(so_far: str, turns: Iterable[SentTurn]) -> str:
    """A summary extended turn by turn has the same hash as one made from all its turns at once."""
    for stored, sent in turns:
        so_far = hashlib.sha256(f"{so_far}:{stored.record.seq}:".encode() + jsontext.dumps(sent)).hexdigest()
    return so_far


def turn_batches(call: Call, head: Head, after: int, up_to: int) -> Iterator[list[SentTurn]]:
    batch: list[SentTurn] = []
    for stored, sent in records.read_turns(call, head, after, up_to):
        if len(batch) >= _TURNS_PER_BATCH and not messages.results(sent):
            yield batch
            batch = []
        batch.append((stored, sent))
    if batch:
        yield batch


def _written_by(model: LanguageModel, call: Call, previous: str, said: list[tuple[str, str]], most_tokens: int) -> str:
    request = {"summary_so_far": previous, "turns": [{"role": role, "text": text} for role, text in said]}
    answer = model.complete(rules.INSTRUCTIONS, jsontext.readable(request), most_tokens)
    if not (text := without_reasoning(jsontext.readable(answer))):
        raise CutOffError
    return tokens.shorten(guards.redacted(call, text), _LONG_ANSWER_TOKENS)


def _so_far(call: Call, marks: Marks, head: Head, earlier: Sequence[SummaryRecord]) -> tuple[str, str]:
    """What a model wrote, and what was extracted. The provider filtered that, and would filter every later request."""
    written, extracted = [], []
    for each in earlier:
        split = len(each.text) - each.extracted_characters
        written.append(marks.summary_text(call, head, each, each.text[:split].strip()))
        extracted.append(marks.summary_text(call, head, each, each.text[split:]))
    return "\n\n".join(filter(None, written)), "\n".join(filter(None, extracted))


def fold(
    call: Call,
    head: Head,
    earlier: Sequence[SummaryRecord],
    batch: list[SentTurn],
    closed_documents: Sequence[str] = (),
    failures: int = 0,
) -> SummaryRecord:
    """One summary of the `earlier` ones and `batch`. `failures` says how often this has been tried in vain.

    Its `source_hash` goes on from that of the last of the `earlier` ones.
    """
    reader = Documents(call, closed_documents)
    marks = read_marks(call).with_documents(reader)
    turns = [spoken(head, turn) for turn in batch if not turn[0].record.skip_summary]
    reader.read(drawn.ref for turn in turns for drawn in turn.documents)
    texts = {turn: marks.current_text(call, turn).strip() for turn in turns}
    said = [(turn.role, guards.redacted(call, text)[:_CHARACTERS_PER_TURN]) for turn, text in texts.items() if text]
    documents = reader.followed_by([turn for turn, text in texts.items() if text])
    for each in earlier:
        documents |= each.documents
    written, extracted = _so_far(call, marks, head, earlier)
    if len(earlier) > 1:
        extracted = rules.extract(extracted, [])
    model = call.backend.language_model
    if model and not take_call(call, "summary", call.tenant.settings.daily_summary_calls):
        logger.warning("A summary is made without the model, because of `daily_summary_calls`.")
        extracted = rules.extract(extracted, said)
    elif model:
        try:
            written = _written_by(model, call, written, said, _LONG_ANSWER_TOKENS if failures else _ANSWER_TOKENS)
        except (FilteredError, CutOffError, TooLongError) as error:
            if not isinstance(error, FilteredError) and failures < _MOST_FAILURES:
                raise
            call.backend.meter.record("ModelAnswersUnusable", 1, "Count")
            if len(earlier) > 1:
                written, extracted = "", f"{written}\n{extracted}"
            extracted = rules.extract(extracted, said)
    else:
        written, extracted = rules.extract(f"{written}\n{extracted}", said), ""
    covered = [seq for each in earlier for seq in (each.from_seq, each.to_seq)]
    covered += [stored.record.seq for stored, _ in batch]
    return SummaryRecord(
        text="\n".join(filter(None, (written, extracted))),
        from_seq=covered[0],
        to_seq=covered[-1],
        source_hash=chain_hash(earlier[-1].source_hash if earlier else "", batch),
        model_id=model.model if model and written else rules.EXTRACTIVE,
        updated_at=call.now,
        extracted_characters=len(extracted),
        documents=documents,
        closed_documents=list(closed_documents),
    )


def unchanged_since(call: Call, read: Head) -> Head | None:
    """The head as it is now, if a summary made from what it held when `read` is still true."""
    head = living(call, SessionHead, read.key, read.record.incarnation)
    return head if head and head.record.summary_epoch == read.record.summary_epoch else None


def marks_revision(call: Call) -> str:
    return revision_of(load(call.table, MarksToken, token_key(call)))


def still_true(transaction: Transaction, read: Head, marks: str) -> Head | None:
    """As `unchanged_since`, if also no mark was written since their revision was `marks`."""
    call = transaction.call
    token = load(call.table, MarksToken, token_key(call))
    transaction.check(token_key(call), token)
    return unchanged_since(call, read) if revision_of(token) == marks else None
