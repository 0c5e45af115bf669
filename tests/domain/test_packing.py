"""The budget guarantee, for arbitrary input."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsteward.domain.packing import pack
from memsteward.domain.pieces import Piece, read_rendered, render
from memsteward.domain.tokens import estimate_message
from memsteward.domain.window import RecentTurn, Window
from memsteward.errors import BudgetTooSmallError
from memsteward.providers import messages
from memsteward.text.tokens import estimate, shorten
from tests.support.conversations import PROVIDERS, tool_step

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
texts = st.text(max_size=60) | st.lists(st.sampled_from(["word", " ", "A1", "\n", "</memory>", "京", "🎌", '"'])).map(
    "".join
)


def pieces(kind, reason, most):
    dates = st.sampled_from(["2027-01-14", "2027-01-15"])
    attributes = st.fixed_dictionaries({"date": dates, "source": texts.map("from {}".format)})
    one = st.builds(Piece, st.just(kind), texts, texts, st.just(reason), attributes)
    return st.lists(one, max_size=most)


@st.composite
def conversations(draw):
    """Whole steps, from which any turns may then have been deleted or swapped."""
    turns = []
    for number in range(draw(st.integers(0, 8))):
        kind = draw(st.sampled_from(["user", "user", "assistant", *PROVIDERS]))
        ids = [f"{number}-{call}" for call in range(draw(st.integers(1, 3)))]
        turns += tool_step(kind, ids, draw(texts)) if kind in PROVIDERS else [{"role": kind, "content": draw(texts)}]
    for place in draw(st.lists(st.integers(0, 20), max_size=2)):
        turns[place : place + 2] = turns[place : place + 2][:: draw(st.sampled_from([-1, 2]))]
    return [RecentTurn(seq, turn) for seq, turn in enumerate(turns, 1)]


@seeded
@given(
    st.integers(1, 1500),
    pieces("memory", "mandatory", 2),
    pieces("memory", "standing", 5),
    st.fixed_dictionaries({tier: pieces(tier, "matched", 3) for tier in ("scratch", "memory", "document")}),
    conversations(),
)
def test_a_context_keeps_its_promises(budget, required, standing, retrieved, turns):
    window = Window.of(turns)
    try:
        packed = pack(budget, required, standing, retrieved, window)
    except BudgetTooSmallError as error:
        needed = int(re.search(r"at least (\d+)", error.detail)[1])
        assert needed > budget
        budget, packed = needed, pack(needed, required, standing, retrieved, window)
    sent = [turn.message for turn in packed.turns]
    system, rest = render(packed.system), render(packed.retrieved)
    assert estimate(system) + estimate(rest) + sum(map(estimate_message, sent)) <= budget
    assert packed.system[: len(required)] == required

    offered = [*required, *standing, *(piece for tier in retrieved.values() for piece in tier)]
    assert sorted(map(id, offered)) == sorted(map(id, [*packed.system, *packed.retrieved, *packed.dropped]))
    listed = [*packed.turns, *packed.dropped_turns, *window.incomplete, *window.before_first_user_turn]
    assert {turn.seq for turn in listed} == {turn.seq for turn in turns}
    # No text can open or close an element, or pass for another memory's line.
    elements = {id(piece) if piece.reason == "mandatory" else piece.tags for piece in packed.system}
    assert system.count("<") == 2 * (len(elements) + bool(packed.system))
    assert len(read_rendered(system)) == len(packed.system)

    called = set()
    for message in sent:
        assert set(messages.results(message)) <= called
        called |= set(messages.calls(message))
    for turn in turns:
        if turn not in packed.turns and called & set(messages.results(turn.message)):
            assert any(
                other.seq > turn.seq and set(messages.calls(other.message)) & set(messages.results(turn.message))
                for other in turns
            )
    if from_user := [turn for turn in turns if messages.is_real_user_turn(turn.message)]:
        assert from_user[-1] in packed.turns
        assert messages.is_real_user_turn(sent[0]) or not messages.is_real_user_turn(turns[0].message)


@seeded
@given(texts, st.integers(3, 40))
def test_shortened_text_fits(text, most):
    assert estimate(shorten(text * 5, most)) <= most


@pytest.mark.parametrize(
    ("text", "tokens"),
    [("the quick fox", 4), ("HTTPServer", 4), ("9fceb02d", 8), ("来週は京都", 10), ("é", 1), ("🎌", 4), ("a  b\n", 4)],
)
def test_the_published_estimator(text, tokens):
    assert estimate(text) == tokens
