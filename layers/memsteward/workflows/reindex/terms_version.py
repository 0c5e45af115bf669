"""Which version of search terms the deployment's indexes have been told to hold."""

from contextlib import suppress

from memsteward.domain.items import ABSENT, ConditionFailedError, Key, Put
from memsteward.kernel.backend import Backend
from memsteward.kernel.records import Record, encode, load
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.version import ANALYSIS_VERSION
from memsteward.workflows.reindex.coordination import in_every_tenant, tenants_after

_KEY = Key("control", "deployment", "terms")


class TermsVersion(Record):
    KIND = "terms_version"

    version: int = ANALYSIS_VERSION


class ReanalyseTenant(Job):
    KIND = "reanalyse_tenant"

    after: str | None = None


def note_new_deployment(backend: Backend) -> None:
    """Before its first tenant is made, a deployment has nothing to migrate."""
    if next(tenants_after(backend), None) is None:
        with suppress(ConditionFailedError):
            backend.table.write([Put(encode(_KEY, TermsVersion()), ABSENT)])


def migrate_if_outdated(backend: Backend) -> None:
    stored = load(backend.table, TermsVersion, _KEY)
    if stored and stored.record.version >= ANALYSIS_VERSION:
        return

    def plan(transaction: Transaction) -> None:
        transaction.put(_KEY, TermsVersion(), replaces=load(backend.table, TermsVersion, _KEY))
        in_every_tenant(transaction, ReanalyseTenant)

    # Every job lies in a tenant, so the first one holds this.
    if host := next(tenants_after(backend), None):
        transact(host[1], "shared", plan)
