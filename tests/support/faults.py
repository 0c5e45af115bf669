"""Wrappers that make a port fail, lag, or let something else happen between two of its calls.

table = faulty_table(world)
table.fail("write", ThrottledError("busy"), times=2)
table.before("write", lambda: ..., when=writes("chunk"), skip=1)   # a race, on this thread
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from memsteward.adapters.sqlite_index import SqliteIndex
from memsteward.domain.items import ANY, Check, Put
from memsteward.errors import ThrottledError, UnavailableError

ALWAYS = math.inf


class Crash(BaseException):
    """The process dies: no `except Exception` gets to tidy up."""


@dataclass
class Rule:
    method: str | None
    action: Callable
    afterwards: bool
    when: Callable
    skip: int
    times: float
    fired: int = 0


def _raiser(error):
    def throw():
        raise error

    return throw


class Faulty:
    """Any port. A rule covers one method, or all for None; `when` gets the call's positional arguments.

    It lets `skip` matching calls pass and then acts `times` times. An action's own calls meet no rules. An action
    that runs inside a request must call services directly, since handlers cannot be nested.
    """

    def __init__(self, inner):
        self.inner, self.rules, self.calls = inner, [], []
        self._acting = False

    def before(self, method, action, *, when=lambda *_: True, skip=0, times=1):
        self.rules.append(Rule(method, action, False, when, skip, times))
        return self.rules[-1]

    def after(self, method, action, **which):
        rule = self.before(method, action, **which)
        rule.afterwards = True
        return rule

    def fail(self, method=None, error=None, *, applied=False, **which):
        """With `applied`, the call takes effect and only its answer is lost."""
        throw = _raiser(error or UnavailableError("The store is down."))
        return (self.after if applied else self.before)(method, throw, **which)

    def heal(self):
        self.rules.clear()

    def _apply(self, name, arguments, afterwards):
        for rule in [] if self._acting else list(self.rules):
            if rule.afterwards != afterwards or rule.method not in (None, name) or not rule.when(*arguments):
                continue
            if rule.skip:
                rule.skip -= 1
            elif rule.fired < rule.times:
                rule.fired += 1
                self._acting = True
                try:
                    rule.action()
                finally:
                    self._acting = False

    def __getattr__(self, name):
        method = getattr(self.inner, name)
        if not callable(method):
            return method

        def call(*arguments, **options):
            self.calls.append(name)
            self._apply(name, arguments, afterwards=False)
            result = method(*arguments, **options)
            self._apply(name, arguments, afterwards=True)
            return result

        return call


class FaultyTable(Faulty):
    _partial_batches, _silently = 0, False
    _tear = None

    def tear(self, read, *, backwards=False):
        """Until `heal`, a transaction's items show one at a time, as on DynamoDB, and `read` runs between them."""
        self._tear = read, backwards

    def write(self, operations):
        write = self.__getattr__("write")
        if self._tear is None or self._acting:
            write(operations)
            return
        read, backwards = self._tear
        if conditions := [Check(op.key, op.expected) for op in operations if op.expected != ANY]:
            self.inner.write(conditions)
        changes = [replace(op, expected=ANY) for op in operations if not isinstance(op, Check)]
        for number, change in enumerate(changes[::-1] if backwards else changes):
            if number:
                self._acting = True
                try:
                    read()
                finally:
                    self._acting = False
            write([change])

    def delete_partly(self, times=1, *, silently=False):
        """The next batches lose their second half, and are then throttled or pretend to have worked."""
        self._partial_batches, self._silently = times, silently

    def heal(self):
        super().heal()
        self._partial_batches, self._tear = 0, None

    def delete_many(self, keys):
        delete = self.__getattr__("delete_many")
        if not self._partial_batches:
            delete(keys)
            return
        self._partial_batches -= 1
        delete(keys[: len(keys) // 2])
        if not self._silently:
            raise ThrottledError("Part of the batch was not processed.")


class LaggingIndex:
    """Like OpenSearch, it shows a write or a delete only `lag` seconds later. That may be more than it declares."""

    def __init__(self, inner, clock, settle_seconds, write_seconds):
        self.inner, self._clock, self._pending = inner, clock, []
        self.settle_seconds, self.write_seconds, self.lag = settle_seconds, write_seconds, settle_seconds

    def _later(self, method, *arguments):
        self._pending.append((self._clock() + self.lag, method, arguments))
        self._refresh()

    def _refresh(self):
        while self._pending and self._pending[0][0] <= self._clock():
            _, method, arguments = self._pending.pop(0)
            method(*arguments)

    def put(self, document):
        self._later(self.inner.put, document)

    def delete(self, revision, passage_count):
        self._later(self.inner.delete, revision, passage_count)

    def __getattr__(self, name):
        self._refresh()
        return getattr(self.inner, name)


def writes(kind):
    """For `when`, on `write`: the transaction puts an item of this kind."""
    return lambda operations: any(isinstance(op, Put) and op.item.kind == kind for op in operations)


def faulty_table(world):
    """`world.table` stays the real one, for looking at what is stored."""
    world.backend.table = FaultyTable(world.backend.table)
    return world.backend.table


def faulty_signer(world):
    world.backend.signer = Faulty(world.backend.signer)
    return world.backend.signer


def faulty_index(world, settle_seconds=0, write_seconds=0):
    """Wraps every index, and returns the one that serves. Its `inner` is the `LaggingIndex`."""
    from memsteward.kernel.indexes import load_index_state

    def real(name):
        """Bare, like a remote index: the data folder's own would refuse a late write and rebuild itself."""
        return SqliteIndex(world.data_dir / f"{name}.db")

    world.backend.open_index = cache(
        lambda name: Faulty(LaggingIndex(real(name), world.clock, settle_seconds, write_seconds))
    )
    return world.backend.open_index(load_index_state(world.backend)[0].active.name)
