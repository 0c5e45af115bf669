"""The rule of legal holds: before anything of a held user's is replaced or deleted, it is copied to their vault.

It wraps the table that every operation and job is given, so no feature has to know of it. Features go on deleting
as they always do, and so nothing that is held is ever served.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memsteward.domain.items import ABSENT, ANY, Check, ConditionFailedError, Delete, Item, Key, Operation, Put
from memsteward.domain.sequences import batched
from memsteward.kernel.backend import Backend
from memsteward.kernel.fence import Fence
from memsteward.kernel.owners import user_of
from memsteward.kernel.records import revision_of
from memsteward.kernel.vault import BATCH_ITEMS, Vault, is_bookkeeping


def _owner(key: Key) -> str | None:
    """The ref of the user in whose partition an item lies, unless it is only bookkeeping."""
    return None if is_bookkeeping(key) else user_of(key.partition)


def _lapses(operation: Operation) -> Item | None:
    """The item that a write leaves to native TTL, which asks nobody before it deletes."""
    return operation.item if isinstance(operation, Put) and operation.item.ttl is not None else None


class HoldingTable:
    def __init__(self, backend: Backend, fence: Fence) -> None:
        self._backend, self._table, self._fence = backend, backend.table, fence

    def __getattr__(self, name: str) -> Any:
        return getattr(self._table, name)

    def _vault(self, user_ref: str) -> Vault:
        return Vault(self._backend, self._fence.tenant.id, user_ref)

    def _rules_out_a_hold(self, user_ref: str, operations: Sequence[Operation]) -> bool:
        """Whether the write is conditioned on a root or a tenant that shows none. Then it costs nothing more."""
        tenant, root = self._fence.stored_tenant, self._fence.stored_root
        unheld = [] if tenant.record.holds else [(tenant.key, tenant.item.revision)]
        if root and root.key.sort == user_ref and not root.record.holds:
            unheld.append((root.key, root.item.revision))
        return any(
            (each.key, each.expected) in unheld or (each.expected == ABSENT and each.key.sort == user_ref)
            for each in operations
            if each.key.table == "control"
        )

    def _at_risk(self, operations: Sequence[Operation]) -> dict[str, list[Operation]]:
        by_user = defaultdict(list)
        for each in operations:
            destroys = not isinstance(each, Check) and (each.expected != ABSENT or _lapses(each))
            if destroys and (user_ref := _owner(each.key)):
                by_user[user_ref].append(each)
        return {ref: own for ref, own in by_user.items() if not self._rules_out_a_hold(ref, operations)}

    def _secured(self, operations: Sequence[Operation], at_risk: dict[str, list[Operation]]) -> list[Operation]:
        """Copy what is held, and condition the write on the roots that were read and the items that were copied."""
        secured = {each.key: each for each in operations}
        for user_ref, own in at_risk.items():
            vault = self._vault(user_ref)
            root = vault.read_root()
            secured.setdefault(vault.root_key, Check(vault.root_key, revision_of(root)))
            if root and root.record.holds:
                found = self._table.get_many([each.key for each in own])
                vault.keep(found.values())
                for each in own:
                    if each.expected == ANY:
                        copied = found[each.key].revision if each.key in found else ABSENT
                        secured[each.key] = replace(each, expected=copied)
        return list(secured.values())

    def write(self, operations: Sequence[Operation]) -> None:
        if not (at_risk := self._at_risk(operations)):
            return self._table.write(operations)
        failed = None
        # A condition that was added here is not the caller's to fail on.
        while (secured := self._secured(operations, at_risk)) != failed:
            try:
                self._table.write(secured)
            except ConditionFailedError:
                failed = secured
            else:
                for user_ref, own in at_risk.items():
                    self._vault(user_ref).keep(filter(None, map(_lapses, own)))
                return None
        raise ConditionFailedError

    def delete_many(self, keys: Sequence[Key]) -> None:
        by_user = defaultdict(list)
        for key in keys:
            by_user[_owner(key)].append(key)
        owned = {ref: own for ref, own in by_user.items() if ref}
        if any(self._vault(ref).is_held() for ref in owned):
            for batch in batched(keys, BATCH_ITEMS):
                self.write([Delete(key) for key in batch])
            return
        # A batch cannot be conditioned on the root, so a hold that is placed meanwhile gets the items from memory.
        doomed = {ref: self._table.get_many(own) for ref, own in owned.items()}
        try:
            self._table.delete_many(keys)
        finally:
            for ref, items in doomed.items():
                if (vault := self._vault(ref)).is_held():
                    vault.keep(items.values())
