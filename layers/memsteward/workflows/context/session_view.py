"""What a context needs of a session, read in two round trips however long the session is."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

from memsteward import jsontext
from memsteward.domain.drawn_on import DrawnOn
from memsteward.domain.items import Page
from memsteward.domain.packing import affordable
from memsteward.domain.pieces import Piece, day
from memsteward.domain.sequences import runs
from memsteward.domain.window import RecentTurn, steps_of
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.claims.messages import for_a_prompt
from memsteward.features.sessions import drawn_on, records, scratch, summaries
from memsteward.features.sessions.records import Head, SessionDetails, SessionHead, SummaryRecord, TurnRecord
from memsteward.features.sessions.scratch import NoteRecord
from memsteward.features.sessions.turns import StagedTurn
from memsteward.kernel.background import PendingRead, in_background
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, decode, decode_optional, payloads, ref_of, scan, value_of
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import transact
from memsteward.models.retrieval import Dropped
from memsteward.providers import messages
from memsteward.providers.provider_form import provider_form
from memsteward.providers.thinking import has_thinking

# Covers the turns after a summary that is up to date.
_FIRST_PAGE = 24
# A user turn this close is read along with those after it, which saves a round trip.
_NEAR = 4
# How far back a tool result's call is looked for, once the window is otherwise full.
_CALL_LOOKBACK = 200
# A reply with its parallel calls' results.
_FIRST_STEP_TURNS = 12


class EarlyReads(NamedTuple):
    """What can be asked for before the session's head is known."""

    # Turns sort last among a session's parts, so these are its latest turns.
    last_parts: PendingRead[Page]
    marks: PendingRead[Marks]

    @classmethod
    def start(cls, call: Call, session_id: str) -> Self:
        ref = ref_of(records.session_key(call, session_id))
        every_part = call.areas.personal.within("sessions", "part", ref).everything
        last_parts = in_background(lambda: call.table.query(every_part, limit=_FIRST_PAGE, descending=True))
        return cls(last_parts, in_background(read_marks, call))


class SessionView:
    def __init__(
        self, call: Call, head: Head, early: EarlyReads, timezone: str | None, staged: Sequence[StagedTurn] = ()
    ) -> None:
        """`staged` are the session's last turns, which are about to be written with this head."""
        self._call, self.head = call, head
        self._last_parts, self.marks = early
        self._timezone, self._staged = timezone, staged
        self._last_shown, self._last_settled = head.record.last_seq, head.record.last_user_seq
        # The first and last turn of a long tool loop that `recent_turns` did not read.
        self.skipped: tuple[int, int] | None = None
        keys = [records.details_key(head), records.summary_key(head)]
        self._parts = in_background(call.table.get_many, keys)
        self._drawn_on = in_background(drawn_on.latest, call, head)
        notes = scan(call.table, NoteRecord, scratch.notes_area(head).everything)
        self._notes = in_background(lambda: list(notes))

    @classmethod
    def read(cls, call: Call, session_id: str, early: EarlyReads, timezone: str | None) -> Self | None:
        item = call.fence.get(records.session_key(call, session_id))
        head = alive(call, decode_optional(SessionHead, item))
        return cls(call, head, early, timezone) if head else None

    def up_to(self, seq: int) -> "SessionView":
        """The session without the tool loop that follows this turn."""
        view = copy(self)
        view._last_shown = view._last_settled = seq
        return view

    @cached_property
    def _details(self) -> SessionDetails:
        stored = decode_optional(SessionDetails, self._parts.result().get(records.details_key(self.head)))
        return stored.record if stored else SessionDetails()

    @property
    def last_drawn_on(self) -> DrawnOn | None:
        return self._drawn_on.result()

    def _stored_newest_first(self, after: int, up_to: int) -> Iterator[Stored[TurnRecord]]:
        span = records.turn_range(self.head)
        unread = self.head.record.last_seq - len(self._staged)
        if min(unread, up_to) <= after:
            return
        # That early read ran beside the head's, so it is believed only as far as it has no gap.
        for item in self._last_parts.result().items:
            if not span.holds(item.key.sort) or (stored := decode(TurnRecord, item)).record.seq != unread:
                break
            unread -= 1
            if after < stored.record.seq <= up_to:
                yield stored
        if min(unread, up_to) > after:
            rest = records.turn_range(self.head, after, min(unread, up_to))
            yield from scan(self._call.table, TurnRecord, rest, size=100, descending=True)

    def _newest_first(self, after: int, up_to: int) -> Iterator[tuple[TurnRecord, RecentTurn]]:
        for record, payload in reversed(self._staged):
            if after < record.seq <= up_to:
                yield record, RecentTurn(record.seq, provider_form(jsontext.loads(payload)))
        for stored in self._stored_newest_first(after, up_to):
            if records.has_ended(self._call, stored.record.life):
                continue
            yield stored.record, RecentTurn(stored.record.seq, provider_form(self._served(stored)))

    @cached_property
    def _awaits_reply(self) -> bool:
        if self._staged:
            return True
        last = next(self._stored_newest_first(0, self._last_shown), None)
        sent = value_of(self._call.table, last) if last else {"role": "assistant"}
        return messages.role_of(sent) != "assistant" or bool(messages.calls(sent))

    @cached_property
    def _asked_at(self) -> float:
        question = self.head.record.last_user_seq
        stored = [each.record for each in self._stored_newest_first(max(question - 1, 0), question)]
        return stored[0].appended_at if stored else self._call.now

    def _served(self, stored: Stored[TurnRecord]) -> dict[str, Any]:
        """Without its withheld sentences. An exchange that is under way stays whole, as the model is answering it."""
        sent: dict[str, Any] = value_of(self._call.table, stored)
        served = for_a_prompt(self._call, self.marks.result(), self.head, (stored, sent), lambda: self._asked_at)
        is_latest = stored.record.seq >= self.head.record.last_user_seq
        return sent if served != sent and is_latest and self._awaits_reply else served

    def _note_text(self, note: NoteRecord, payload: bytes) -> str:
        return jsontext.readable(self.marks.result().note_value(self._call, self.head, note, jsontext.loads(payload)))

    def between(self, after: int, up_to: int | None = None) -> list[RecentTurn]:
        """Oldest first, and whole."""
        last = self._last_shown if up_to is None else up_to
        return [turn for _, turn in self._newest_first(after, last)][::-1]

    def _shown(self, turn: RecentTurn, budget: int) -> RecentTurn:
        return turn.settled(budget) if turn.seq <= self._last_settled else turn

    def earlier(self, seqs: Sequence[int], budget: int) -> list[RecentTurn]:
        """These turns as `recent_turns` gives them."""
        return [self._shown(turn, budget) for run in runs(seqs) for turn in self.between(run[0] - 1, run[-1])]

    def _opening(self, question: int, before: int) -> list[RecentTurn]:
        """A question that lies far back, with the step after it if that has thinking."""
        turns = self.between(question - 1, min(question + _FIRST_STEP_TURNS, before - 1))
        steps, _ = steps_of(turns)
        if len(steps) > 1 and has_thinking(steps[1][0].message):
            return steps[0] + steps[1]
        return [turn for turn in turns if turn.seq == question]

    def recent_turns(self, budget: int) -> list[RecentTurn]:
        """Oldest first: back to the summary or as far as the budget could reach, and the user turn before that."""
        record = self.head.record
        turns: list[RecentTurn] = []
        awaiting_calls: set[str] = set()
        room, lookback, opened_by = budget, _CALL_LOOKBACK, 0
        for stored, whole in self._newest_first(0, self._last_shown):
            turns.append(turn := self._shown(whole, budget))
            room -= turn.tokens
            awaiting_calls.difference_update(messages.calls(turn.message))
            awaiting_calls.update(messages.results(turn.message))
            # The head knows better if the turn that opened the latest exchange has been deleted.
            opened_by = min(stored.opened_by, record.last_user_seq)
            if (room < 0 or turn.seq <= record.summary_to + 1) and not 0 < turn.seq - opened_by <= _NEAR:
                lookback -= 1
                if not awaiting_calls or not lookback:
                    break
        turns.reverse()
        if turns and 0 < opened_by < turns[0].seq and (opening := self._opening(opened_by, turns[0].seq)):
            self.skipped = opening[-1].seq + 1, turns[0].seq - 1
            return [*(self._shown(turn, budget) for turn in opening), *turns]
        return turns

    def _attributes(self, at: float, source: str = "session") -> dict[str, str]:
        return {"source": source, "date": day(at, self._timezone)}

    def goal(self) -> list[Piece]:
        if not (goal := self.marks.result().goal_text(self._call, self.head, self._details)):
            return []
        return [Piece("goal", "goal", goal, "goal", self._attributes(self._details.goal_set_at))]

    @cached_property
    def stored_summary(self) -> Stored[SummaryRecord] | None:
        return decode_optional(SummaryRecord, self._parts.result().get(records.summary_key(self.head)))

    def summary(self) -> list[Piece]:
        stored = self.stored_summary
        if stored is None:
            return []
        documents = self.marks.result().documents(self._call)
        if not documents.still_hold(stored.record.documents):
            closed = documents.closed_among(stored.record.documents)
            transact(self._call, "user", partial(summaries.ask_again, head=self.head, closed_documents=closed))
        summary = changed(stored.record, text=self.marks.result().summary_text(self._call, self.head, stored.record))
        if not summary.text:
            return []
        shown = {"turns": f"{summary.from_seq}-{summary.to_seq}"}
        shown |= self._attributes(summary.updated_at, summary.model_id)
        return [Piece("summary", "summary", summary.text, "session", shown)]

    def incarnations(self) -> dict[tuple[str, str | None, str], str]:
        """By type, scope and id, what tells the goal and each note from a later one. For a goal that is its text."""
        notes = [note.record for note in self._notes.result() if scratch.is_current(self._call, note, self._details)]
        found: dict[tuple[str, str | None, str], str] = {("scratch", None, n.key): n.incarnation for n in notes}
        return found | {(piece.type, None, piece.id): piece.text for piece in self.goal()}

    def notes(self, budget: int) -> tuple[list[Piece], list[Dropped]]:
        """Newest first, and those left unread because they could not all fit."""
        current = [note for note in self._notes.result() if scratch.is_current(self._call, note, self._details)]
        current = [note for note in current if self.marks.result().shows_note(self._call, self.head, note.record)]
        current.sort(key=lambda note: -note.record.life.renewed_at)
        kept, left = affordable(current, lambda note: note.payload_size, budget)
        pieces = [
            Piece(
                "scratch",
                note.record.key,
                self._note_text(note.record, payload),
                "session",
                self._attributes(note.record.life.renewed_at),
                version=note.record.version,
            )
            for note, payload in zip(kept, payloads(self._call.table, kept), strict=True)
        ]
        return pieces, [Dropped(type="scratch", id=note.record.key, reason="budget") for note in left]
