"""How checkpoints lie among a session's parts. Every name here sorts before `turn#`.

    blob#<digest>                                  bytes that checkpoints and writes share
    checkpoint#body#<ref>#state                    a checkpoint with its data, and behind it
    checkpoint#body#<ref>#write#<seq>              its writes, so that one query reads both
    checkpoint#entry#<framework>#<namespace>#<ref> the same without data, for listing
    checkpoint#latest#<namespace>                  the greatest id, since hashed keys have no order

Every change also rewrites the session's head, which puts all of a session's changes in one order.
"""

import base64

from memsteward import jsontext
from memsteward.domain.items import Item, Key
from memsteward.features.sessions import records as sessions
from memsteward.features.sessions.records import Head
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, Stored, changed, decode, payloads
from memsteward.kernel.resources import etag_of, parts
from memsteward.kernel.transaction import Transaction
from memsteward.models.checkpoints import CheckpointAddress


class Addressed(Record):
    framework: str
    namespace: str
    id: str
    blobs: list[str]

    @property
    def address(self) -> CheckpointAddress:
        return CheckpointAddress.model_construct(framework=self.framework, namespace=self.namespace, id=self.id)


class CheckpointFields(Addressed):
    parent_id: str | None = None
    metadata: str = "{}"
    updated_at: float


class CheckpointBody(CheckpointFields):
    KIND = "checkpoint"
    COUNTED_AS = "checkpoints"


class CheckpointEntry(CheckpointFields):
    KIND = "checkpoint_entry"

    # The ids that came before it in its namespace, greatest first. See `order`.
    earlier: tuple[str, ...] = ()


class WriteRecord(Addressed):
    KIND = "checkpoint_write"
    COUNTED_AS = "checkpoint_writes"

    seq: int


class Latest(Record):
    KIND = "checkpoint_latest"

    id: str
    # The rest describes the links between the namespace's entries, if it has any. See `order`.
    framework: str = ""
    namespace: str = ""
    earlier: tuple[str, ...] = ()
    # The links between entries are whole above this id, and lead through about `linked` of them.
    floor: str = ""
    linked: int = 0


class BlobRecord(Record):
    KIND = "blob"
    COUNTED_AS = "checkpoint_blobs"

    digest: str


def _ref(call: Call, *names: str) -> str:
    return call.tenant.ref("checkpoint", jsontext.dumps(names))


def all_bodies(head: Head) -> Area:
    return parts(head).within("checkpoint", "body")


def checkpoint_ref(call: Call, address: CheckpointAddress) -> str:
    return _ref(call, address.framework, address.namespace, address.id)


def body_area(call: Call, head: Head, address: CheckpointAddress) -> Area:
    return all_bodies(head).within(checkpoint_ref(call, address))


def body_key(call: Call, head: Head, address: CheckpointAddress) -> Key:
    return body_area(call, head, address).key("state")


def writes_area(call: Call, head: Head, address: CheckpointAddress) -> Area:
    return body_area(call, head, address).within("write")


def write_name(seq: int) -> str:
    return f"{seq:012d}"


def entries_area(call: Call, head: Head, framework: str, namespace: str | None) -> Area:
    area = parts(head).within("checkpoint", "entry", _ref(call, framework))
    return area if namespace is None else area.within(_ref(call, framework, namespace))


def entry_key(call: Call, head: Head, address: CheckpointAddress) -> Key:
    area = entries_area(call, head, address.framework, address.namespace)
    return area.key(checkpoint_ref(call, address))


def latest_area(head: Head) -> Area:
    return parts(head).within("checkpoint", "latest")


def latest_key(call: Call, head: Head, framework: str, namespace: str) -> Key:
    return latest_area(head).key(_ref(call, framework, namespace))


def blob_ref(call: Call, digest: str) -> str:
    # A bare digest in a key would let its reader test guesses of the content.
    return call.tenant.ref("blob", digest)


def blob_key(head: Head, ref: str) -> Key:
    return parts(head).within("blob").key(ref)


def data_of(call: Call, stored: Stored[Record]) -> str:
    return base64.b64encode(payloads(call.table, [stored])[0]).decode()


def renewed_session(transaction: Transaction, session_id: str) -> Head:
    """Renew the session, or create it."""
    stored, living = sessions.open_session(transaction, session_id)
    transaction.call.conditions.check(etag_of(living))
    record = living.record if living else changed(sessions.new_session(transaction.call, session_id), version=1)
    return sessions.save_session(transaction, stored, record)


def hold_session(transaction: Transaction, head: Head) -> None:
    """Take a place in the session's order of changes without renewing it."""
    transaction.update(head, head.record)


def decode_body(item: Item) -> Stored[Addressed]:
    """A checkpoint or one of its writes."""
    kind: type[Addressed] = WriteRecord if item.kind == WriteRecord.KIND else CheckpointBody
    return decode(kind, item)
