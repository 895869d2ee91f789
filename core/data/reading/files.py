"""Open a user's file, whatever holds its tables: text, gzip, zip, Parquet, Excel or a capture."""

import csv
import gzip
import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from core.data.reading import captures, limits
from core.data.reading.columns import BATCH_ROWS, chunk_of, frame_table
from core.data.reading.table import Table
from core.data.reading.text import read_text
from core.data.reading.workbooks import read_sheets
from core.errors import HardsightError
from core.files import sha256

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "Path | pd.DataFrame"
Opener = Callable[[], Any]  # opens the same bytes afresh each time
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_NOT_DATA = re.compile(
    r"(^|/)(\.(?!\.?/)|__MACOSX/|readme|licen[cs]e)|\.(md|pdf|html?|docx?|png|md5)$|/$", re.I
)
_PACKINGS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_DEEPEST = 2  # archives inside archives
_BLOCK = 1 << 20  # bytes


@dataclass(frozen=True)
class _Options:
    decimal: str | None
    most_rows: int | None
    columns: Sequence[str] | None
    check_capture: Callable[[str], None] | None


def open_tables(
    source: Source,
    decimal: str | None = None,
    most_rows: int | None = None,
    columns: Sequence[str] | None = None,
    check_capture: Callable[[str], None] | None = None,
) -> Iterator[Table]:
    """Each table in the source. Read one to its end before taking the next.

    `columns` are the names for a table without a header. `check_capture` gets the name of each
    capture before it is metered, and may refuse it by raising.
    """
    if decimal not in (None, ".", ","):
        raise HardsightError(f"The decimal mark is . or , and not '{decimal}'.")
    name = name_of(source)
    if not isinstance(source, Path):
        limits.check(len(source), most_rows or len(source), "rows", name)
        if source.empty:
            raise HardsightError(f"{name} holds no rows.")
        yield frame_table(source, name, decimal or ".")
        return
    limits.check(source.stat().st_size, limits.BYTES, "bytes", name)
    options = _Options(decimal, most_rows, columns, check_capture)
    yield from _tables(partial(source.open, "rb"), name, options, 0)


def name_of(source: Source) -> str:
    return source.name if isinstance(source, Path) else "The DataFrame"


def checksum_of(source: Source) -> str:
    """The SHA-256 of a file, or of the hashes of a frame's rows."""
    if isinstance(source, Path):
        return sha256(source)
    from pandas.util import hash_pandas_object

    texts = source.astype(dict.fromkeys(source.select_dtypes(object).columns, str))
    return hashlib.sha256(hash_pandas_object(texts, index=False).to_numpy()).hexdigest()


@contextmanager
def reading(source: Source) -> Iterator[None]:
    """Around the reading of `source`: turns each library's complaint into one that names it."""
    try:
        yield
    except (
        zipfile.BadZipFile,
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
        csv.Error,
        pa.ArrowException,
    ) as error:
        raise HardsightError(f"{name_of(source)} is damaged or cut short: {error}") from error


def _tables(opener: Opener, source: str, options: _Options, depth: int) -> Iterator[Table]:
    limits.check(depth, _DEEPEST, "archives inside each other", source)
    with opener() as file:
        magic = file.read(4)
        file.seek(0)
        if magic[:2] == b"\x1f\x8b":
            yield from _tables(partial(_gunzipped, opener), source, options, depth + 1)
        elif magic == b"PK\x03\x04":
            archive = zipfile.ZipFile(file)
            members = archive.infolist()
            limits.check_expansion(
                sum(m.file_size for m in members), sum(m.compress_size for m in members), source
            )
            if any(member.flag_bits & 1 for member in members):
                raise HardsightError(f"{source} is locked with a password. Unpack it first.")
            if any(member.compress_type not in _PACKINGS for member in members):
                raise HardsightError(f"{source} is packed in an unusual way. Unpack it first.")
            if "xl/workbook.xml" in archive.namelist():
                yield from read_sheets(file, source, options.decimal, options.columns)
                return
            for name in sorted(n for n in archive.namelist() if not _NOT_DATA.search(n)):
                inner = f"{PurePosixPath(name).name} in {source}"
                yield from _tables(partial(archive.open, name), inner, options, depth + 1)
        elif magic == b"PAR1":
            yield _parquet(file, source, options.decimal, options.most_rows)
        elif magic in captures.MAGICS:
            if options.check_capture:
                options.check_capture(source)
            yield from captures.read_capture(file, source)
        elif magic == b"\xd0\xcf\x11\xe0":
            raise HardsightError(
                f"{source} is an old or locked Excel file. Save it as .xlsx or CSV."
            )
        else:
            encoding = _survey(file, source, options.most_rows)
            file.seek(0)
            text = io.TextIOWrapper(file, encoding, errors="replace")
            yield read_text(text, source, options.decimal, options.columns)


@contextmanager
def _gunzipped(opener: Opener) -> Iterator[gzip.GzipFile]:
    with opener() as packed, gzip.GzipFile(fileobj=packed) as file:
        yield file


def _survey(file: IO[bytes], source: str, most_rows: int | None) -> str:
    """One quick pass, to refuse what is past the limits before any parsing. Gives the encoding."""
    import chardet

    size = lines = cells = since_line = 0
    separator = sample = b""
    packed = file.fileobj if isinstance(file, gzip.GzipFile) else file
    while block := file.read(_BLOCK):
        size += len(block)
        since_line = 0 if b"\n" in block or b"\r" in block else since_line + len(block)
        limits.check_expansion(size, packed.tell(), source)
        limits.check(since_line, limits.LINE, "characters in a line", source)
        if most_rows:
            lines += block.count(b"\n")
            limits.check(lines - 1000, most_rows, "rows", source)  # less room for a long preamble
            separator = separator or max((b",", b";", b"\t", b"|"), key=block.count)
            cells += block.count(separator)
            limits.check(cells, limits.CELLS, "cells", source)
        if sample.isascii() and not block.isascii():  # the first that can tell encodings apart
            sample = block + file.readline(limits.LINE)
        sample = sample or block
    found = chardet.detect(sample, max_bytes=2 * _BLOCK, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise HardsightError(f"{source} is not a table that Hardsight can read: it is not text.")
    return found["encoding"]


def _parquet(file: IO[bytes], source: str, decimal: str | None, most_rows: int | None) -> Table:
    from pyarrow import parquet

    stored = parquet.ParquetFile(file)
    if most_rows:
        rows = stored.metadata.num_rows
        limits.check(rows, most_rows, "rows", source)
        limits.check(rows * len(stored.schema_arrow), limits.CELLS, "cells", source)

    parts = (partial(chunk_of, batch.columns) for batch in stored.iter_batches(BATCH_ROWS))
    header = [
        "" if name.startswith("__index_level_") else name for name in stored.schema_arrow.names
    ]
    return Table(source, header, parts, decimal or ".")
