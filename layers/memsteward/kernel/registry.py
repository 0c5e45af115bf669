"""How a feature declares what it stores, and how jobs, expiry, export and erasure look that up.

A declaration is imported when it is first needed, so a Lambda function loads only the features that it uses.
"""

import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic

from memsteward.domain.items import Item
from memsteward.errors import UnavailableError
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.records import R, Stored, decode
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.models.privacy import ExportRecord

# Does a job. It returns None when done, the seconds after which to run it again (0 for at once), or its next step.
Work = Callable[[Call, Stored[R]], float | Job | None]
Exporter = Callable[[Call, Stored[Any]], Iterable[ExportRecord]]
# Puts one exported record into a transaction of the user's, and returns None or the reason why it was left out.
Importer = Callable[[Transaction, dict[str, Any]], str | None]
# Writes at least the first record in transactions of its own, and gives such an answer for each that it took.
BatchImporter = Callable[[Call, Sequence[dict[str, Any]]], list[str | None]]


@dataclass(frozen=True)
class Kind(Generic[R]):
    """One kind of stored record, and what is done with it."""

    record: type[R]
    run: Work[R] | None = None
    # Handles an item whose due time has come, by removing it or by moving its due time on.
    expire: Callable[[Call, Stored[R]], None] | None = None
    # Says what an item in a user's partition adds to an export, which is nothing if it is no longer visible.
    export: Callable[[Call, Stored[R]], Iterable[ExportRecord]] | None = None
    # For a pointer in an erased user's partition, removes what it points to and reads that store again.
    # It returns None once nothing is left, or the seconds to wait before the next try.
    erase: Callable[[Call, Stored[R]], float | None] | None = None
    # For a catalog, the class of the entries of its area's index.
    index: type[Any] | None = None

    def decode(self, item: Item) -> Stored[R]:
        return decode(self.record, item)


@dataclass(frozen=True)
class Feature:
    kinds: Sequence[Kind[Any]] = ()
    # By the type of the exported record.
    importers: Mapping[str, Importer] = field(default_factory=dict)
    batch_importers: Mapping[str, BatchImporter] = field(default_factory=dict)
    # By the kind of another feature's item, the records that follow that item's own in an export.
    export_after: Mapping[str, Exporter] = field(default_factory=dict)
    # Reads the texts that forgetting must reach besides turns and memories, as `features.claims.writings` describes.
    writings: Callable[[Call, Any], Any] | None = None
    # Runs when an inquiry has changed what is withheld, for what other users read and so cannot ask the marks about.
    after_inquiry: Callable[[Call], None] | None = None


def feature(package: str) -> Feature:
    declared: Feature = importlib.import_module(f"{package}.declaration").FEATURE
    return declared


@cache
def _kinds(packages: tuple[str, ...]) -> dict[str, Kind[Any]]:
    return {kind.record.KIND: kind for package in packages for kind in feature(package).kinds}


def kinds(backend: Backend) -> Mapping[str, Kind[Any]]:
    """Every kind by its name. This loads every feature."""
    return _kinds(backend.features)


def kind_of(backend: Backend, name: str) -> Kind[Any]:
    if kind := kinds(backend).get(name):
        return kind
    raise UnavailableError(f"A {name} was written by a newer release of memsteward. Upgrade to handle it.")


@cache
def _exporters(packages: tuple[str, ...], name: str) -> list[Exporter]:
    own = _kinds(packages)[name].export
    added = [feature(package).export_after.get(name) for package in packages]
    return [exporter for exporter in (own, *added) if exporter]


def exporters(backend: Backend, kind: Kind[Any]) -> list[Exporter]:
    """Whatever adds records to an export for an item of this kind, in order."""
    return _exporters(backend.features, kind.record.KIND)


def readers_of_writings(backend: Backend) -> list[Callable[[Call, Any], Any]]:
    return [each.writings for each in map(feature, backend.features) if each.writings]


def after_inquiry(call: Call) -> None:
    for each in map(feature, call.backend.features):
        if each.after_inquiry:
            each.after_inquiry(call)


def _one_at_a_time(importer: Importer) -> BatchImporter:
    return lambda call, records: [transact(call, "user", lambda transaction: importer(transaction, records[0]))]


def importers(backend: Backend) -> dict[str, BatchImporter]:
    found: dict[str, BatchImporter] = {}
    for each in map(feature, backend.features):
        found |= {name: _one_at_a_time(load) for name, load in each.importers.items()} | dict(each.batch_importers)
    return found
