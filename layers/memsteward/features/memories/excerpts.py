"""The excerpts that memories and proposals keep of their sources, without the sentences that are withheld."""

from collections.abc import Sequence

from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.claims.matching import Wording
from memsteward.features.claims.records import Mark, term_hash
from memsteward.features.claims.words import Text
from memsteward.features.memories.cache import may_cite, stored_memories
from memsteward.features.memories.citations import EXCERPT_CHARACTERS
from memsteward.features.memories.records import Evidence
from memsteward.features.memories.scope import ScopeView
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.call import Call
from memsteward.models.memories import Source
from memsteward.text.sentences import spans


def _served(call: Call, marks: Marks, source: Evidence, cited_at: float, own_claim: str | None) -> str | None:
    text = source.excerpt or ""
    turn = Spoken(source.session_id, source.session, source.seq or 0, "user", text, source.agent or None, cited_at)

    def withheld(*, is_part: bool) -> set[int]:
        verdict = marks.verdict(call, turn, is_part=is_part)
        return {each.start for each in verdict.withheld if each.mark.claim != own_claim} if verdict else set()

    if not withheld(is_part=False):
        return source.excerpt
    if marks.withholds_whole(call, turn):
        return None
    sentences, gone = spans(text), withheld(is_part=True)
    if len(text) >= EXCERPT_CHARACTERS:
        # Its last sentence is cut short, so it cannot be told from one that is withheld.
        gone.add(sentences[-1].start)
    if not gone:
        return source.excerpt
    return " ".join(text[start:end] for start, end in sentences if start not in gone) or None


def served_sources(
    call: Call, sources: Sequence[Evidence], cited_at: float, own_claim: str | None = None
) -> list[Evidence]:
    """A disputed memory keeps the excerpts of its own claim, since the person needs them to decide."""
    if not any(source.excerpt for source in sources):
        return list(sources)
    marks = read_marks(call)
    if not marks.withholds:
        return list(sources)
    return [source._replace(excerpt=_served(call, marks, source, cited_at, own_claim)) for source in sources]


def show_sources(
    call: Call, sources: Sequence[Evidence], cited_at: float, own_claim: str | None = None
) -> list[Source]:
    served = served_sources(call, sources, cited_at, own_claim)
    return [Source(session_id=source.session_id, seq=source.seq, excerpt=source.excerpt) for source in served]


def rests_on_withheld(call: Call, sources: Sequence[Evidence], cited_at: float, claim: str) -> bool:
    """Whether every sentence of the excerpts that states a claim is withheld. If none stands out, any may state it."""
    served = served_sources(call, sources, cited_at)
    if served == list(sources):
        return False
    hashed = term_hash(call)
    wording = Wording.of(claim, hashed)
    for source, left in zip(sources, served, strict=True):
        stating = wording.most_alike(Text(source.excerpt or "", hashed), {})
        is_whole = bool(source.excerpt) and source == left
        if is_whole or any(sentence.text in (left.excerpt or "") for sentence in stating):
            return False
    return True


def is_quoted(call: Call, mark: Mark) -> bool:
    """Whether a memory may hold an excerpt of one of the mark's turns."""
    if not mark.places:
        return False
    memories = stored_memories(call, ScopeView.of_user(call))
    return bool(may_cite(memories, {place.session for place in mark.places}).any())
