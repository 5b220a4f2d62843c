"""What every reader of zip files needs, since an archive may claim or hold anything."""

import zipfile
import zlib

from sitelore.errors import InvalidInput
from sitelore.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_FILES

ZIP_START = b"PK\x03\x04"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)


def check_members(members: list[zipfile.ZipInfo], remedy: str) -> None:
    """`remedy` is for an archive that is too large."""
    if len(members) > MAX_ARCHIVE_FILES or sum(m.file_size for m in members) > MAX_ARCHIVE_BYTES:
        limit = f"{MAX_ARCHIVE_FILES:,} files or {MAX_ARCHIVE_BYTES:,} bytes"
        raise InvalidInput(f"the zip file holds over {limit}; {remedy}")
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InvalidInput("the zip file has an unusual compression; zip it again with deflate")


def unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """No more than it declares, whatever it holds."""
    with archive.open(member) as file:
        return file.read(member.file_size)
