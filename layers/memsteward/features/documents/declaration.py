"""What documents serve and store."""

from memsteward.features.documents import catalog, export, jobs, operations, records, subjects, vectors
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    operations=[
        operations.list_documents,
        operations.put_document,
        operations.get_document,
        operations.delete_document,
        operations.approve_document,
        operations.reject_document,
        operations.revoke_document,
    ],
    kinds=[
        Kind(records.DocumentHead, expire=operations.expire_document),
        Kind(records.DocumentText),
        Kind(
            subjects.DocumentPointer,
            expire=subjects.expire_pointer,
            export=export.export_document,
            erase=subjects.erase_document,
        ),
        Kind(records.DocumentCatalog, index=catalog.Entry),
        Kind(vectors.PassageVector),
        Kind(jobs.EmbedDocument, run=jobs.embed_document),
        Kind(jobs.Ledger),
        Kind(records.Reconcile, run=jobs.reconcile),
    ],
    importers={"document": export.import_document},
)
