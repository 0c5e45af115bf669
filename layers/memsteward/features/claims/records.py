"""How marks are stored. They lie outside both consents and outlast their memories, and they hold no text."""

import math
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from memsteward.domain.items import Key
from memsteward.features.claims import upgrade
from memsteward.features.claims.matching import Change, Wording
from memsteward.features.claims.words import Hash, Phrase, whole_words
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, load
from memsteward.kernel.transaction import Transaction
from memsteward.kernel.witness import Witness
from memsteward.models.forgetting import Grounds

# `cited` changes nothing, except that the claim is not learnt from its sources again.
Standing = Literal["cited", "superseded", "disputed", "forgotten"]
WITHHOLDING: tuple[Standing, ...] = ("disputed", "forgotten")
# What the judge may release. The person may also restore what learning withheld on request.
GUESSES: tuple[Grounds, ...] = ("drawn_on", "alike", "judged")
RESTORABLE: tuple[Grounds, ...] = (*GUESSES, "requested")
KEPT_TERMS = 4000
# A memory's lineage, a hyphen, and a part of its own.
ClaimId = Annotated[str, Field(pattern=r"^[0-9a-f]{1,32}-[0-9a-f]{1,32}$")]


class Place(NamedTuple):
    session_id: str
    # The session's incarnation.
    session: str
    # None for the session as a whole.
    seq: int | None = None

    @classmethod
    def of(cls, turn: Spoken) -> "Place":
        return cls(turn.session_id, turn.session, turn.seq)

    def later(self, turns: int) -> "Place":
        return self._replace(seq=(self.seq or 0) + turns)


# The place of every sentence in a writing.
WRITTEN = Place("", "", 0)


class Finding(NamedTuple):
    """A sentence that bears on a claim."""

    # Its `sentence_id`.
    id: str
    place: Place
    grounds: Grounds
    # A doubtful sentence is offered to the person, and still served.
    doubtful: bool = False


class Mark(Record):
    """What became of a claim, and how to find the sentences that state it."""

    KIND = "mark"
    UPGRADES = (upgrade.mark_to_schema_2,)

    claim: str
    standing: Standing
    # When it got this standing. What is said afterwards is a new statement.
    at: float = 0
    # When a superseded claim stopped being true.
    until: float | None = None
    # The agent whose turns alone it reaches, if any.
    owner: str | None = None
    # The agents whose private sessions may be among its places.
    agents: list[str] = Field(default_factory=list)
    # The memory was forgotten with its history, so the marks of its earlier claims count as forgotten too.
    whole_memory: bool = False

    # The turns that the memory cites.
    sources: list[Place] = Field(default_factory=list)
    wording: Wording = Wording()
    change: Change | None = None
    phrases: list[Phrase] = Field(default_factory=list)
    # Whether the wording finds sentences in any turn, in replies since `served_from`, or only around the sources.
    reach: Literal["everything", "replies", "sources"] = "sources"
    # When the memory was made. No earlier reply drew on it.
    served_from: float = 0
    # By incarnation, the last turn of each session that was in use at `at`. Unlike a time, no clock can shift it.
    last_seqs: dict[str, int] = Field(default_factory=dict)
    # By incarnation, the last turn of each exchange about the claim that still awaited its reply.
    awaited: dict[str, int] = Field(default_factory=dict)
    # Whether its unit is the turn and not the sentence, and the later replies in a cited session count too.
    by_turn: bool = False
    # Whether, once it is forgotten, no earlier turn may teach its wording again, whatever its `reach`.
    bars_learning: bool = False

    findings: list[Finding] = Field(default_factory=list)
    # The ids of the sentences and memories that the judge released, and that the person restored.
    released: list[str] = Field(default_factory=list)
    restored: list[str] = Field(default_factory=list)
    # The refs of other memories that may say the same, and are still served.
    doubtful_memories: list[str] = Field(default_factory=list)
    # Whether its inquiry has read every turn that could state the claim.
    is_complete: bool = False

    @property
    def withholds(self) -> bool:
        return self.standing in WITHHOLDING

    def binds(self, agent: str | None) -> bool:
        """Whether it holds for what this agent was told, or has written."""
        return self.owner in (None, agent)

    def has_let_go(self, name: str, grounds: Grounds) -> bool:
        """Whether the sentence or memory with this id, found on these grounds, is served again."""
        return grounds in RESTORABLE and (name in self.released or name in self.restored)

    @property
    def stated_until(self) -> float:
        return min(self.at, math.inf if self.until is None else self.until)

    @property
    def places(self) -> list[Place]:
        found = (finding.place for finding in self.findings if not finding.doubtful and finding.place != WRITTEN)
        return list(dict.fromkeys([*self.sources, *found]))


class MarksToken(Witness):
    """Rewritten with every mark, so that its revision tells a warm process whether its copy is current."""

    KIND = "marks_token"


def lineage_of(claim: str) -> str:
    return claim.partition("-")[0]


def term_hash(call: Call) -> Hash:
    tenant = call.tenant
    return lru_cache(KEPT_TERMS)(lambda term: tenant.ref("term", term)[:8])


def sentence_id(call: Call, turn: Spoken | Place, sentence: str) -> str:
    """The same in a session, in its episode and in an excerpt."""
    return call.tenant.ref("sentence", f"{turn.session} {turn.seq} {' '.join(whole_words(sentence))}")[:16]


def whole_turn_id(call: Call, place: Place) -> str:
    """It is the id of no sentence, and a finding that matches none of a turn's sentences covers them all."""
    return call.tenant.ref("whole_turn", f"{place.session} {place.seq}")[:16]


def marks_area(call: Call) -> Area:
    return call.areas.user_partition.within("marks")


def token_key(call: Call) -> Key:
    return marks_area(call).key("token")


def renew_token(transaction: Transaction) -> None:
    key = token_key(transaction.call)
    transaction.put(key, MarksToken(), replaces=load(transaction.call.table, MarksToken, key))
