"""Telling a cleared history that is written again from a conversation that begins. Both come through `add_items`."""

from collections.abc import Mapping, Sequence
from typing import Any

from memsteward.integrations._exchange import digest
from memsteward.integrations._support import after_last
from memsteward.integrations.openai_agents.items import is_users, items_from, said_hash, said_in
from memsteward.models.sessions import Turn

_Item = Mapping[str, Any]


def _name_of(item: _Item) -> str:
    """A compaction hands a message back in another form, so only its role and words count."""
    return said_hash(item) if said_in(item) else digest(item)


def repeated_turns(items: Sequence[_Item], wordings: Sequence[Sequence[Turn]]) -> list[int | None]:
    """For each item, the number of the turn that it repeats in one of its wordings."""
    earlier: dict[str, list[tuple[int, object]]] = {}
    for turns in wordings:
        ids = {_name_of(item): item.get("id") for turn in turns for item in items_from(turn)[:1]}
        for name, item_id in ids.items():
            earlier.setdefault(name, []).append((turns[0].seq, item_id))

    def take(item: _Item) -> int | None:
        equal = earlier.get(_name_of(item), [])
        # A reply with another id is another reply. The user's messages get their ids from a compaction.
        own_id = None if is_users(item) else item.get("id")
        for place in reversed(range(len(equal))):
            if own_id is None or equal[place][1] in (None, own_id):
                return equal.pop(place)[0]
        return None

    # A compaction keeps the latest messages, so of equal ones the last is matched first.
    return [take(item) for item in reversed(items)][::-1]


def start_of_new(items: Sequence[_Item], seqs: Sequence[int | None], held: int, *, is_in_run: bool) -> int:
    """The place from which the items are newly said. The first `held` of them were added by earlier calls.

    A message in the user's role may be a summary, or an old "yes". It is new if a run adds it, if it gets a new reply,
    or if it has new words and follows an old reply.
    """

    def is_old_output(place: int) -> bool:
        item = items[place]
        return item.get("type") == "compaction" or (seqs[place] is not None and not is_users(item))

    after_old = after_last(range(len(items)), is_old_output)
    if is_in_run and after_old <= held and any(map(is_users, items[held:])):
        return held
    for place in range(max(after_old, held - 1), len(items)):
        if not is_users(items[place]):
            continue
        is_answered = any(item.get("role", "assistant") == "assistant" for item in items[place + 1 : place + 2])
        follows_reply = place == after_old > 0 and items[place - 1].get("role") == "assistant"
        if is_answered or (follows_reply and not any(seqs[place:])):
            return place
    return len(items)
