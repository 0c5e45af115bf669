"""The frame of a prompt: all that stands before the tool loop. It stays as it is while the loop runs.

Most questions are answered without tools. So a frame is stored only once a reply calls one, and then sealed.
Its messages are not kept. They are read again for each step, so a deleted one cannot come back.
"""

from memsteward import jsontext
from memsteward.features.sessions import records
from memsteward.features.sessions.exchange import KeptFrame
from memsteward.features.sessions.records import Head
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, load, payloads
from memsteward.kernel.transaction import Transaction, revisit
from memsteward.workflows.context.sealing import Quoted, Sealer

# The frame of a loop that has been abandoned goes this long after its last step.
KEPT_SECONDS = 3600
_BYTES_PER_ENTRY = 600


def fingerprint(call: Call, *values: object) -> str:
    return call.tenant.ref("prompt", jsontext.dumps(list(values)))[:16]


def seqs_in(frame: Quoted) -> list[int]:
    return [used.seq or 0 for used in frame.context.used if used.type == "turn"]


def hash_of(call: Call, frame: Quoted) -> str:
    return fingerprint(call, frame.context.system, frame.context.retrieved, seqs_in(frame))


def hold_in_process(call: Call, head: Head, frame: Quoted) -> None:
    context = frame.context.model_copy(update={"messages": []})
    size = len(context.system) + len(context.retrieved) + _BYTES_PER_ENTRY * len([*context.used, *context.dropped])
    call.backend.cache.put(records.frame_key(head), frame._replace(context=context), size)


def held_in_process(call: Call, head: Head) -> Quoted | None:
    held: Quoted | None = call.backend.cache.get(records.frame_key(head))
    return held


def stored_frame(call: Call, head: Head) -> Stored[KeptFrame] | None:
    exchange = head.record.exchange
    return load(call.table, KeptFrame, records.frame_key(head)) if exchange and exchange.is_kept else None


def unsealed(sealer: Sealer, stored: Stored[KeptFrame]) -> Quoted | None:
    return sealer.unseal(payloads(sealer.call.table, [stored])[0])


def keep(
    transaction: Transaction, head: Head, frame: Quoted, sealer: Sealer, replaces: Stored[KeptFrame] | None
) -> bool:
    """False if something that it quotes has already gone."""
    sealed = sealer.seal(frame)
    if sealed is None:
        return False
    due, ttl = transaction.call.now + KEPT_SECONDS, head.record.native_ttl
    transaction.put(records.frame_key(head), KeptFrame(), sealed, replaces=replaces, due=due, ttl=ttl)
    return True


def expire(call: Call, due: Stored[KeptFrame]) -> None:
    def plan(transaction: Transaction, stored: Stored[KeptFrame]) -> None:
        head = records.session_of(call, due.key)
        ends_at = head.record.life.renewed_at + KEPT_SECONDS if head else 0
        if ends_at > call.now:
            transaction.update(stored, stored.record, due=ends_at)
        else:
            transaction.delete(stored)

    revisit(call, due, plan)
