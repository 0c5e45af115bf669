"""After an upgrade that changed search terms, indexing again in place whatever it affects."""

from memsteward.features.documents import records, texts
from memsteward.features.documents.jobs import write_part
from memsteward.features.episodes.reanalysis import ReanalyseEpisodes
from memsteward.kernel.call import Call
from memsteward.kernel.fan_out import for_every_user
from memsteward.kernel.indexes import index_state
from memsteward.kernel.jobs import Walk
from memsteward.kernel.records import Stored, changed, ref_of
from memsteward.kernel.transaction import Job, transact
from memsteward.text.analysis import gains_terms
from memsteward.workflows.reindex.coordination import enqueue_by_ref, next_documents
from memsteward.workflows.reindex.terms_version import ReanalyseTenant


class ReanalyseDocument(Job):
    KIND = "reanalyse_document"

    ref: str
    part: int = 0


def reanalyse_tenant(call: Call, job: Stored[ReanalyseTenant]) -> Walk | None:
    if job.record.after is None:
        transact(call, "shared", lambda transaction: for_every_user(transaction, ReanalyseEpisodes))
    heads, rest = next_documents(call, job.record)
    enqueue_by_ref(call, ReanalyseDocument, [ref_of(head.key) for head in heads])
    return rest


def reanalyse_document(call: Call, job: Stored[ReanalyseDocument]) -> ReanalyseDocument | None:
    """Plain English is left as it is, which saves embedding it again."""
    head, part = records.find_head(call, job.record.ref), job.record.part
    if head is None or call.backend.open_index is None:
        return None
    versions = [version for version in head.record.indexed_versions if part < version.parts]
    for version in versions:
        if gains_terms(f"{version.title}\n{texts.read_part(call, head, version, part)}"):
            for space in index_state(call.backend).live:
                write_part(call, space, head, version, part, needs_vectors=True)
    has_more = any(part + 1 < version.parts for version in versions)
    return changed(job.record, part=part + 1) if has_more else None
