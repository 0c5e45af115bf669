"""Which version of search terms the deployment's indexes have been told to hold."""

from contextlib import suppress

from memsteward.domain.items import ABSENT, ConditionFailedError, Key, Put
from memsteward.kernel.backend import Backend
from memsteward.kernel.records import Record, encode, load
from memsteward.kernel.transaction import Transaction, transact
from memsteward.version import ANALYSIS_VERSION
from memsteward.workflows.reindex.coordination import DocumentWalk, host_tenant, in_every_tenant

_KEY = Key("control", "deployment", "terms")


class TermsVersion(Record):
    KIND = "terms_version"

    version: int = ANALYSIS_VERSION


class ReanalyseTenant(DocumentWalk):
    KIND = "reanalyse_tenant"


def note_new_deployment(backend: Backend) -> None:
    """Before its first tenant is made, a deployment has nothing to migrate."""
    if host_tenant(backend) is None:
        with suppress(ConditionFailedError):
            backend.table.write([Put(encode(_KEY, TermsVersion()), ABSENT)])


def migrate_if_outdated(backend: Backend) -> None:
    stored = load(backend.table, TermsVersion, _KEY)
    if stored and stored.record.version >= ANALYSIS_VERSION:
        return

    def plan(transaction: Transaction) -> None:
        transaction.put(_KEY, TermsVersion(), replaces=load(backend.table, TermsVersion, _KEY))
        in_every_tenant(transaction, ReanalyseTenant)

    if host := host_tenant(backend):
        transact(host, "shared", plan)
