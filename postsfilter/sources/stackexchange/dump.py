"""Finds a dump's files in a folder, a .zip or .7z packages, and streams them. Nothing is unpacked to disk."""

import lzma
import re
import struct
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from postsfilter.extensions.sources import Source
from postsfilter.sources import streams
from postsfilter.sources.built_ins import ZIP_MAGIC
from postsfilter.sources.errors import SourceError
from postsfilter.sources.parsing import NameMatcher
from postsfilter.sources.progress import progress_bar
from postsfilter.sources.stackexchange.converter import COLUMNS, UNSTORED_COLUMNS, Converter
from postsfilter.sources.stackexchange.xml_rows import RowParser
from postsfilter.sources.staging import Staging
from postsfilter.sources.tables import Tables

# The largest sites come as one package for each table, such as stackoverflow.com-Posts.7z.
_TABLE_PACKAGE = re.compile(r"(?:(?P<site>.*)-)?(?P<table>[a-z]+)(?:\.xml)?\.7z")
_SEVERAL_DUMPS = "this holds several dumps. Give one of them."
_UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, struct.error, RuntimeError, UnicodeError)


class _TablePackage(NamedTuple):
    path: Path
    site: str | None
    file_name: str


def read(source: Source, staging: Staging) -> None:
    path = Path(source.location)
    with closing(Tables("stackexchange", COLUMNS)) as tables:
        converter = Converter(tables, staging)
        if path.is_dir():
            _read_folder(path, converter)
        elif source.head.startswith(ZIP_MAGIC):
            _read_zip(path, converter)
        else:
            _read_seven_zip(path, lambda names: _choose_files(names, path, converter), converter)
        converter.stage(name=path.resolve().name if path.is_dir() else path.stem)
        tables.stage_plugin_records(staging, str(path))


def _normalise_path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/").lower())


def _choose_files(names: Iterable[str], source: Path, converter: Converter) -> dict[str, str]:
    """Map each file that is to be read to the table that it holds. Of nested dumps, the outermost is read."""
    paths = {name: _normalise_path(name) for name in sorted(names)}
    folders = {path.parent for path in paths.values() if path.name in ("posts.xml", "postswithdeleted.xml")}
    if not folders:
        cause = "a Stack Exchange dump has a Posts.xml, and this has none. For a backup or archive, name its file."
        raise SourceError.at(str(source), None, cause)
    folder, *others = sorted(folders, key=lambda path: len(path.parts))
    if others and len(others[0].parts) == len(folder.parts):
        raise SourceError.at(str(source), None, _SEVERAL_DUMPS)
    files = {path.stem: name for name, path in paths.items() if path.parent == folder and path.suffix == ".xml"}
    if "postswithdeleted" in files:
        files["posts"] = files.pop("postswithdeleted")
    return {name: table for table, name in files.items() if table in converter.tables.columns}


def _open_parser(source: Path, name: str, table: str, converter: Converter) -> RowParser:
    converter.tables.declare(table, f"{source}/{name}")
    columns = NameMatcher([*converter.tables.columns[table], *UNSTORED_COLUMNS])
    return RowParser(f"{source}/{name}", columns, lambda row: converter.add_row(table, row))


def _parse_files(
    source: Path, tables_by_file: dict[str, str], size: int, open_file: Callable[[str], IO[bytes]], converter: Converter
) -> None:
    with progress_bar("Reading", size, "B") as bar:
        for name, table in tables_by_file.items():
            parser = _open_parser(source, name, table, converter)
            with open_file(name) as file:
                while chunk := file.read(streams.CHUNK_BYTES):
                    parser.feed(chunk)
                    bar.update(len(chunk))
            parser.feed(b"")


def _read_folder(folder: Path, converter: Converter) -> None:
    files = [path for pattern in ("*", "*/*") for path in folder.glob(pattern) if path.is_file()]
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
    packages = _find_table_packages(folder, sizes)
    tables_by_file = _choose_files([*sizes, *packages], folder, converter)
    packed = {table: packages[name] for name, table in tables_by_file.items() if name in packages}
    if len({package.site for candidates in packed.values() for package in candidates}) > 1:
        raise SourceError.at(str(folder), None, _SEVERAL_DUMPS)
    unpacked = {name: table for name, table in tables_by_file.items() if name not in packages}
    size = sum(sizes[name] for name in unpacked)
    _parse_files(folder, unpacked, size, lambda name: (folder / name).open("rb"), converter)
    for table, (package, *_) in packed.items():
        _read_seven_zip(package.path, partial(_choose_package_file, package, table), converter)


def _find_table_packages(folder: Path, names: Collection[str]) -> dict[str, list[_TablePackage]]:
    """Group packages by the lower-case name that they unpack to. Skip those that are unpacked already."""
    present = {name.lower() for name in names}
    packages = defaultdict(list)
    for name in sorted(names):
        path = PurePosixPath(name.lower())
        if match := _TABLE_PACKAGE.fullmatch(path.name):
            unpacked = path.with_name(f"{match['table']}.xml")
            if str(unpacked) not in present:
                packages[str(unpacked)].append(_TablePackage(folder / name, match["site"], unpacked.name))
    return dict(packages)


def _choose_package_file(package: _TablePackage, table: str, names: Iterable[str]) -> dict[str, str]:
    for name in names:
        if _normalise_path(name).name == package.file_name:
            return {name: table}
    cause = f"by its name, this should hold {package.file_name}, and it does not."
    raise SourceError.at(str(package.path), None, cause)


def _read_zip(path: Path, converter: Converter) -> None:
    try:
        with zipfile.ZipFile(path) as packed:
            tables_by_file = _choose_files(packed.namelist(), path, converter)
            size = sum(packed.getinfo(name).file_size for name in tables_by_file)
            streams.check_expansion(str(path), path.stat().st_size, size)
            _parse_files(path, tables_by_file, size, partial(_open_zipped, packed), converter)
    except _UNPACKING_ERRORS as error:
        raise SourceError.at(str(path), None, f"the zip file is cut off or damaged ({error}).") from None


def _open_zipped(packed: zipfile.ZipFile, name: str) -> IO[bytes]:
    # zipfile unpacks the other methods with no bound on memory, whatever size the file declares.
    if packed.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        cause = "the zip file uses a method other than Deflate. Unpack it, and give the folder."
        raise SourceError.at(str(packed.filename), None, cause)
    return packed.open(name)


def _read_seven_zip(path: Path, choose: Callable[[Iterable[str]], dict[str, str]], converter: Converter) -> None:
    import py7zr

    from postsfilter.sources.stackexchange import seven_zip

    try:
        # Given an open file, py7zr unpacks in this thread, one member after another.
        with seven_zip.SmallReadsFile(path) as file, py7zr.SevenZipFile(file) as packed:
            sizes = {info.filename: info.uncompressed for info in packed.list() if not info.is_directory}
            tables_by_file = choose(sizes)
            streams.check_expansion(str(path), path.stat().st_size, sum(sizes.values()))
            parsers = {name: _open_parser(path, name, table, converter) for name, table in tables_by_file.items()}
            with progress_bar("Reading", sum(sizes[name] for name in tables_by_file), "B") as bar:
                file.is_unpacking = True
                packed.extract(targets=list(tables_by_file), factory=seven_zip.ParserWriterFactory(parsers, bar.update))
    except py7zr.PasswordRequired:
        raise SourceError.at(str(path), None, "the 7z file needs a password. Unpack it, and give the folder.") from None
    except (*_UNPACKING_ERRORS, *seven_zip.ERRORS) as error:
        raise SourceError.at(str(path), None, f"the 7z file is cut off or damaged ({error}).") from None
    for parser in parsers.values():
        parser.feed(b"")
