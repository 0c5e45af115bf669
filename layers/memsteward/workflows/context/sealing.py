"""A context that can be given again word for word, although no readable copy of it is kept.

It is encrypted, and the key is stored nowhere: it is worked out from the context's grounds each time. So once one thing
that the context quotes has been deleted, nobody can read any of it, whoever holds it and wherever that thing lay.
A chat keeps it in the session for at most an hour after a step, and an adapter in a checkpoint.
"""

import hmac
import os
import zlib
from dataclasses import dataclass
from typing import NamedTuple

from memsteward import jsontext
from memsteward.domain.drawn_on import Reference
from memsteward.features.claims.documents import Documents
from memsteward.kernel.call import Call
from memsteward.models.retrieval import Context
from memsteward.workflows.context.grounds import grounds_of, names_of
from memsteward.workflows.context.session_view import SessionView

_NONCE_BYTES, _SIGNATURE_BYTES = 12, 16


class Quoted(NamedTuple):
    context: Context
    references: frozenset[Reference]


@dataclass(frozen=True)
class Sealer:
    call: Call
    # A hash of whatever else must stay the same, such as the options.
    setup: str
    # The `withholdings`: for sealing, those from before the context was made, and for unsealing, those of now.
    withheld: tuple[str, ...]
    session: SessionView | None
    project_ref: str | None

    def _hash(self, purpose: str, data: bytes) -> bytes:
        reader = [self.setup, self.call.areas.shared.partition, self.call.caller.agent]
        if self.call.caller.user_ref:
            reader.append(self.call.areas.user_partition.partition)
        return bytes.fromhex(self.call.tenant.ref(purpose, jsontext.dumps(reader) + data))

    def seal(self, quoted: Quoted) -> bytes | None:
        """Without its messages, and its list of what was dropped. None if something that it quotes has already gone."""
        # Here, to keep it out of the cold start of a chat without tools.
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        names = names_of(self.call, quoted.context.used)
        grounds = grounds_of(self.call, quoted.references, names, self.session, self.project_ref)
        if grounds is None:
            return None
        # A summary also goes with the documents that its replies follow.
        is_summarised = any(each.type == "summary" for each in quoted.context.used)
        summary = self.session.stored_summary if self.session and is_summarised else None
        followed = sorted(summary.record.documents) if summary else []
        dropped = [each for each in quoted.context.dropped if each.type == "turn"]
        context = quoted.context.model_copy(update={"messages": [], "dropped": dropped, "explanation": None})
        # With the grounds as its dictionary, most words shrink to pointers into them.
        packer = zlib.compressobj(zdict=grounds)
        packed = packer.compress(context.model_dump_json(exclude_defaults=True).encode()) + packer.flush()
        nonce = os.urandom(_NONCE_BYTES)
        locked = AESGCM(self._hash("seal", grounds)).encrypt(nonce, packed, None)
        rows = [list(each) for each in sorted(quoted.references)]
        body = zlib.compress(jsontext.dumps([rows, names, self.withheld, followed]))
        body += nonce + locked
        return self._hash("sealed", body) + body

    def unseal(self, sealed: bytes) -> Quoted | None:
        """None if its grounds have changed, more has been withheld, or it was sealed for another reader or setup."""
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        signature, body = sealed[:_SIGNATURE_BYTES], sealed[_SIGNATURE_BYTES:]
        if not hmac.compare_digest(signature, self._hash("sealed", body)):
            return None
        reader = zlib.decompressobj()
        rows, names, withheld, followed = jsontext.loads(reader.decompress(body))
        if not set(self.withheld) <= set(withheld) or Documents(self.call).closed_among(followed):
            return None
        references = frozenset(map(Reference.from_row, rows))
        grounds = grounds_of(self.call, references, names, self.session, self.project_ref)
        if grounds is None:
            return None
        nonce, locked = reader.unused_data[:_NONCE_BYTES], reader.unused_data[_NONCE_BYTES:]
        try:
            packed = AESGCM(self._hash("seal", grounds)).decrypt(nonce, locked, None)
        except InvalidTag:
            return None
        return Quoted(Context.model_validate_json(zlib.decompressobj(zdict=grounds).decompress(packed)), references)
