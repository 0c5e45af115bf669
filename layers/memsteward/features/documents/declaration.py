"""What documents serve and store."""

from memsteward.features.documents import (
    catalog,
    copies,
    drafts,
    erased,
    export,
    folders,
    jobs,
    ledgers,
    operations,
    records,
    subjects,
    texts,
    uploads,
    vectors,
)
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    operations=[
        operations.list_documents,
        drafts.put_document,
        drafts.put_document_part,
        operations.get_document,
        operations.delete_document,
        operations.approve_document,
        operations.reject_document,
        operations.revoke_document,
        folders.get_document_folder,
        folders.put_document_folder,
    ],
    kinds=[
        Kind(records.DocumentHead, expire=operations.expire_document),
        Kind(records.DocumentText),
        Kind(texts.LineChecksums),
        Kind(uploads.Upload, expire=uploads.expire_upload),
        Kind(erased.ErasedDocument),
        Kind(folders.FolderGroups),
        Kind(
            subjects.DocumentPointer,
            expire=subjects.expire_pointer,
            export=export.export_document,
            erase=subjects.erase_document,
        ),
        Kind(records.DocumentCatalog, index=catalog.DocumentEntry),
        Kind(vectors.PassageVector),
        Kind(jobs.EmbedDocument, run=jobs.embed_document),
        Kind(copies.CopyPart),
        Kind(copies.CopyLibrary, run=copies.copy_library),
        Kind(copies.CopyPassages, run=copies.copy_passages),
        Kind(ledgers.Ledger),
        Kind(records.Reconcile, run=jobs.reconcile),
    ],
    importers={"document": export.import_document},
)
