"""The text that a person could read in a file: as it is, without its markup, and inside its archives."""

import bz2
import gzip
import html
import io
import logging
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress

COMPRESSED = {b"\x1f\x8b": gzip.decompress, b"BZh": bz2.decompress, b"\xfd7zXZ": lzma.decompress}
BROKEN = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
LINE_END = re.compile(rb"\\[nrt]")  # in JSON, and so in a notebook


def texts_in(content: bytes) -> Iterator[bytes]:
    """Word, Excel and their like are zips of XML. A tar file holds its members as they are."""
    yield content
    if LINE_END.search(content):
        yield LINE_END.sub(b"", content)
    if b"</" in content or b"&lt;" in content:
        yield html.unescape(TAG.sub("", content.decode(errors="replace"))).replace("\xa0", "").encode()
    with suppress(*BROKEN):  # it only began like such a file, or it has a password
        for inner in _unpacked(content):
            yield from texts_in(inner)


def _unpacked(content: bytes) -> Iterator[bytes]:
    yield from (unpack(content) for start, unpack in COMPRESSED.items() if content.startswith(start))
    if content.startswith(b"%PDF"):
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)
        with suppress(pypdf.errors.PyPdfError):
            text = "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(content)).pages)
            yield text.encode(errors="replace")
    elif zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield from map(archive.read, archive.infolist())
