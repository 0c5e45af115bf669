"""What a user's marks withhold of a notebook. Agents read it, so only an export shows the user's own whole."""

from typing import NamedTuple

from memsteward.features.claims.marks import Marks
from memsteward.features.claims.records import WRITTEN, Place, sentence_id, term_hash
from memsteward.features.claims.words import Text
from memsteward.features.claims.writings import PLACEHOLDER, as_served, spaced
from memsteward.features.notebooks.entries import Authored, EntryRecord, Status
from memsteward.kernel.call import Call
from memsteward.kernel.records import changed


class Sieve(NamedTuple):
    call: Call
    marks: Marks

    def _left(self, text: str, written: Authored) -> str:
        call = self.call
        if written.withheld_sentences or written.superseded_sentences:
            whole = Text(text, term_hash(call))
            ids = {sentence: sentence_id(call, WRITTEN, sentence.text) for sentence in whole.sentences}
            withheld = [sentence for sentence in ids if ids[sentence] in written.withheld_sentences]
            superseded = [sentence for sentence in ids if ids[sentence] in written.superseded_sentences]
            text = as_served(whole, withheld, superseded)
        return self.marks.cutter(call, written.updated_at, call.caller.agent)(text)

    def withholds_source_of(self, entry: EntryRecord) -> bool:
        if not entry.sources:
            return False
        source = entry.sources[-1]
        return self.marks.withholds_at(
            self.call, Place(source.session_id, source.session, source.seq), source.sentences
        )

    def has_lost_its_source(self, entry: EntryRecord) -> bool:
        has_consent = not entry.sources or entry.sources[-1].has_consent(self.call)
        return entry.withheld or not has_consent or self.withholds_source_of(entry)

    def entry(self, entry: EntryRecord) -> EntryRecord | None:
        """None if nothing of it may be shown. Its key is shown with it, and may give as much away."""
        if self.has_lost_its_source(entry):
            return None
        text = self._left(entry.text, entry)
        if not (text and self._left(spaced(entry.key), entry)):
            return None
        reason = entry.reason and (self._left(entry.reason, entry) or PLACEHOLDER)
        return entry if (text, reason) == (entry.text, entry.reason) else changed(entry, text=text, reason=reason)

    def status(self, status: Status) -> Status:
        texts = (status.task, status.next, *status.blockers)
        task, next_step, *blockers = (self._left(text, status) or PLACEHOLDER for text in texts)
        return status.model_copy(update={"task": task, "next": next_step, "blockers": blockers})
