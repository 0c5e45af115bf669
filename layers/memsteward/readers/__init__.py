"""Files to text, for the command line and for Python callers."""

from memsteward.readers.document import DocumentFile, UnreadableFileError
from memsteward.readers.files import find_documents, read_document

__all__ = ["DocumentFile", "UnreadableFileError", "find_documents", "read_document"]
