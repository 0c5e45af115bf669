"""Exports, imports, erasures and legal holds."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from memsteward.client.base import Base, Once, poll
from memsteward.client.encoding import given
from memsteward.client.plans import Plan, operation
from memsteward.models.common import Listing
from memsteward.models.privacy import Erasure, ExportRecord, Hold, Imported, PagePiece, Receipt, ReceiptKey


class Privacy(Base):
    @operation
    def export(self, *, limit: int | None = None, cursor: str | None = None) -> Plan[Listing[ExportRecord]]:
        """A page of everything held about the user."""
        return self._ask(Listing[ExportRecord], "export", query={"limit": limit, "cursor": cursor})

    @operation
    def export_readable(self, *, limit: int | None = None, cursor: str | None = None) -> Plan[Listing[PagePiece]]:
        """A page of the pieces of the export's HTML form. Keep one for each position, sort them, and join them."""
        return self._ask(Listing[PagePiece], "export_readable", query={"limit": limit, "cursor": cursor})

    @operation
    def import_records(
        self,
        records: Iterable[ExportRecord | Mapping[str, Any]],
        *,
        skip_deleted: bool | None = None,
        dry_run: bool | None = None,
        **options: Unpack[Once],
    ) -> Plan[Imported]:
        """Write up to 100 records of an export for the user, in the export's order."""
        body = {"records": list(records), **given(skip_deleted=skip_deleted, dry_run=dry_run)}
        return self._ask(Imported, "import_records", body=body, options=options)

    @operation
    def request_erasure(
        self, *, request_id: str | None = None, block: bool = False, **options: Unpack[Once]
    ) -> Plan[Erasure]:
        """Erase the user. Their data is unreadable from this answer on; `wait_for_receipt` gets the proof."""
        return self._ask(Erasure, "request_erasure", body=given(request_id=request_id, block=block), options=options)

    @operation
    def list_erasures(
        self, *, request_id: str | None = None, limit: int | None = None, cursor: str | None = None
    ) -> Plan[Listing[Erasure]]:
        """A page of erasures: those of a `request_id`, of this client's user, or all of the tenant's."""
        query = given(request_id=request_id, limit=limit, cursor=cursor)
        return self._ask(Listing[Erasure], "list_erasures", query=query)

    @operation
    def get_erasure(self, erasure_id: str) -> Plan[Erasure]:
        return self._ask(Erasure, "get_erasure", erasure_id)

    @operation
    def lift_block(self, erasure_id: str, **options: Unpack[Once]) -> Plan[None]:
        """Let an erased and blocked user be written for again."""
        return self._send("lift_block", erasure_id, options=options)

    @operation
    def place_hold(self, reference: str, **options: Unpack[Once]) -> Plan[Hold]:
        """Keep everything of this client's user from being destroyed, until the hold is released."""
        return self._ask(Hold, "place_hold", body={"reference": reference}, options=options)

    @operation
    def list_holds(self, *, limit: int | None = None, cursor: str | None = None) -> Plan[Listing[Hold]]:
        """A page of holds: those of this client's user, or all of the tenant's."""
        return self._ask(Listing[Hold], "list_holds", query={"limit": limit, "cursor": cursor})

    @operation
    def release_hold(self, hold_id: str, **options: Unpack[Once]) -> Plan[None]:
        """With a user's last hold, all that was kept is purged."""
        return self._send("release_hold", hold_id, options=options)

    @operation
    def export_hold(
        self, hold_id: str, *, limit: int | None = None, cursor: str | None = None
    ) -> Plan[Listing[ExportRecord]]:
        """A page of what is stored of a held user, and of what the hold has kept."""
        query = {"limit": limit, "cursor": cursor}
        return self._ask(Listing[ExportRecord], "export_hold", hold_id, query=query)

    @operation
    def receipt_key(self) -> Plan[ReceiptKey]:
        """The public key that verifies receipts."""
        return self._ask(ReceiptKey, "receipt_key")

    @operation
    def wait_for_receipt(self, erasure: Erasure | str, *, timeout: float = 300) -> Plan[Receipt]:
        """Wait for an erasure to complete. Pass the answer of `request_erasure`: its token outlives the user's key."""
        erasure_id, token = (erasure, None) if isinstance(erasure, str) else (erasure.id, erasure.receipt_token)
        reader = self._with_key(token) if token else self

        def look() -> Plan[Receipt | None]:
            return (yield from Privacy.get_erasure.plan(reader, erasure_id)).receipt

        return poll(look, timeout, f"Erasure {erasure_id} is not complete")
