"""Which version of search terms the deployment's indexes have been told to hold."""

from contextlib import suppress

from memsteward.domain.items import ABSENT, ConditionFailedError, Key, Put
from memsteward.kernel.backend import Backend
from memsteward.kernel.jobs import Walk
from memsteward.kernel.records import Record, encode, load
from memsteward.version import ANALYSIS_VERSION
from memsteward.workflows.reindex.coordination import host_tenant, store_and_start

_KEY = Key("control", "deployment", "terms")


class TermsVersion(Record):
    KIND = "terms_version"

    version: int = ANALYSIS_VERSION


class ReanalyseTenant(Walk):
    KIND = "reanalyse_tenant"


def note_new_deployment(backend: Backend) -> None:
    """Before its first tenant is made, a deployment has nothing to migrate."""
    if host_tenant(backend) is None:
        with suppress(ConditionFailedError):
            backend.table.write([Put(encode(_KEY, TermsVersion()), ABSENT)])


def migrate_if_outdated(backend: Backend) -> None:
    stored = load(backend.table, TermsVersion, _KEY)
    if stored is None or stored.record.version < ANALYSIS_VERSION:
        store_and_start(backend, _KEY, TermsVersion(), ReanalyseTenant)
