"""A user's consent to long-term memories and to episodes."""

from typing import get_args

from memsteward.kernel.call import Call
from memsteward.kernel.keys import ConsentKind
from memsteward.kernel.owners import Root
from memsteward.kernel.records import changed, random_id
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.memories import Consent, ConsentInput


def _shown(root: Root) -> Consent:
    return Consent(memories=root.memories is not None, episodes=root.episodes is not None)


def get_consent(call: Call) -> Consent:
    """Read the user's consent."""
    call.caller.require_user()
    return _shown(call.root)


def put_consent(call: Call, body: ConsentInput) -> Consent:
    """Grant or withdraw consent. Withdrawing hides the data at once and purges it."""

    def plan(transaction: Transaction) -> Consent:
        root = call.root
        for kind in get_args(ConsentKind):
            wanted, area = getattr(body, kind), call.areas.consented(kind)
            if wanted and area is None:
                root = changed(root, **{kind: random_id()})
            elif wanted is False:
                root = changed(root, has_withdrawn=True, **{kind: None})
                if area:
                    transaction.purge(area)
        if root != call.root:
            transaction.put(call.areas.root_key, root, replaces=call.fence.stored_root)
        return _shown(root)

    return transact(call, "user", plan, lambda _: get_consent(call))
