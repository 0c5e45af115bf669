"""What Word, Excel and PowerPoint files have in common: they are ZIP archives of XML."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from memsteward import limits
from memsteward.readers.document import UnreadableFileError

# The container of Office's old formats, and of the new ones with a password.
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_MOST_XML_BYTES = 120 * limits.MB
_MOST_UNPACKED_BYTES = 500 * limits.MB


@contextmanager
def office_file(data: bytes, program: str, suffix: str, most_xml: int = _MOST_XML_BYTES) -> Iterator[zipfile.ZipFile]:
    """The archive, if it is of a size that can be read. A failure while it is open counts as damage."""
    if data.startswith(_OLE_SIGNATURE):
        raise UnreadableFileError(
            f"it is encrypted or in {program}'s old format; save it as {suffix} without a password"
        )
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = archive.infolist()
            xml = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
            if xml > most_xml or sum(part.file_size for part in parts) > _MOST_UNPACKED_BYTES:
                raise UnreadableFileError(
                    f"it is too large: unpacked, the limit is {most_xml // limits.MB} MB of XML"
                    f" and {_MOST_UNPACKED_BYTES // limits.MB} MB in all; split it"
                )
            yield archive
    except (UnreadableFileError, MemoryError, ImportError):
        raise
    # A damaged file can fail anywhere inside a library.
    except Exception:
        raise UnreadableFileError(f"it is corrupt, or not a file from {program}") from None
