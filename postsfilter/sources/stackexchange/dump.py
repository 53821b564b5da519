"""Finding a dump's files in a folder, a .zip or .7z packages, and streaming them. Nothing is unpacked to disk."""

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

from postsfilter.sources import streams
from postsfilter.sources.errors import SourceError
from postsfilter.sources.progress import progress_bar
from postsfilter.sources.spellings import Names
from postsfilter.sources.stackexchange.site import COLUMNS, PASSING_COLUMNS, Site
from postsfilter.sources.stackexchange.xml_rows import XmlRows
from postsfilter.sources.staging import Staging
from postsfilter.sources.tables import Tables

_SEVEN_ZIP_MAGIC = b"7z\xbc\xaf\x27\x1c"
_ZIP_MAGIC = b"PK\x03\x04"
# The largest sites come as one package for each table, such as stackoverflow.com-Posts.7z.
_TABLE_PACKAGE = re.compile(r"(?:(?P<site>.*)-)?(?P<table>[a-z]+)(?:\.xml)?\.7z")
_SEVERAL_DUMPS = "this holds several dumps. Give one of them."
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    struct.error,
    NotImplementedError,
    RuntimeError,
    UnicodeDecodeError,
)


class _TablePackage(NamedTuple):
    path: Path
    site: str | None
    file_name: str


def is_packed(path: Path) -> bool:
    return _magic(path).startswith((_SEVEN_ZIP_MAGIC, _ZIP_MAGIC))


def read(path: Path, staging: Staging) -> None:
    with closing(Tables("stackexchange", COLUMNS)) as tables:
        site = Site(tables, staging)
        if path.is_dir():
            _read_folder(path, site)
        elif _magic(path).startswith(_ZIP_MAGIC):
            _read_zip(path, site)
        else:
            _read_seven_zip(path, lambda names: _choose(names, path, site), site)
        site.stage(name=path.resolve().name if path.is_dir() else path.stem)
        tables.stage_plugin_records(staging, str(path))


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SEVEN_ZIP_MAGIC))


def _lowered(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/").lower())


def _choose(names: Iterable[str], source: Path, site: Site) -> dict[str, str]:
    """The table that each file of the dump holds."""
    paths = {name: _lowered(name) for name in sorted(names)}
    folders = {path.parent for path in paths.values() if path.name in ("posts.xml", "postswithdeleted.xml")}
    if not folders:
        raise SourceError.at(
            str(source),
            None,
            "a Stack Exchange dump has a Posts.xml, and this has none. For a backup or archive, name its file.",
        )
    folder = min(folders, key=lambda each: len(each.parts))
    if sum(len(each.parts) == len(folder.parts) for each in folders) > 1:
        raise SourceError.at(str(source), None, _SEVERAL_DUMPS)
    files = {path.stem: name for name, path in paths.items() if path.parent == folder and path.suffix == ".xml"}
    if "postswithdeleted" in files:
        files["posts"] = files.pop("postswithdeleted")
    return {name: table for table, name in files.items() if table in site.tables.wanted}


def _open_parser(source: Path, name: str, table: str, site: Site) -> XmlRows:
    site.tables.declare(table, f"{source}/{name}")
    columns = Names([*site.tables.wanted[table], *PASSING_COLUMNS])
    return XmlRows(f"{source}/{name}", columns, lambda row: site.take(table, row))


def _pour(
    source: Path, chosen: dict[str, str], sizes: dict[str, int], open_file: Callable[[str], IO[bytes]], site: Site
) -> None:
    total = sum(sizes[name] for name in chosen)
    if source.is_file():
        streams.check_expansion(str(source), source.stat().st_size, total)
    with progress_bar("Reading", total, "B") as bar:
        for name, table in chosen.items():
            parser = _open_parser(source, name, table, site)
            with open_file(name) as file:
                while chunk := file.read(streams.CHUNK_BYTES):
                    parser.feed(chunk)
                    bar.update(len(chunk))
            parser.feed(b"")


def _read_folder(folder: Path, site: Site) -> None:
    files = [path for pattern in ("*", "*/*") for path in folder.glob(pattern) if path.is_file()]
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
    packages = _table_packages(folder, sizes)
    chosen = _choose([*sizes, *packages], folder, site)
    packed = {table: packages[name] for name, table in chosen.items() if name in packages}
    if len({package.site for each in packed.values() for package in each}) > 1:
        raise SourceError.at(str(folder), None, _SEVERAL_DUMPS)
    unpacked = {name: table for name, table in chosen.items() if name not in packages}
    _pour(folder, unpacked, sizes, lambda name: (folder / name).open("rb"), site)
    for table, (package, *_) in packed.items():
        _read_seven_zip(package.path, partial(_choose_table, package, table), site)


def _table_packages(folder: Path, names: Collection[str]) -> dict[str, list[_TablePackage]]:
    """By the name, in lower case, that each would unpack to. A file that is unpacked already is read instead."""
    present = {name.lower() for name in names}
    packages = defaultdict(list)
    for name in sorted(names):
        path = PurePosixPath(name.lower())
        if match := _TABLE_PACKAGE.fullmatch(path.name):
            unpacked = path.with_name(f"{match['table']}.xml")
            if str(unpacked) not in present:
                packages[str(unpacked)].append(_TablePackage(folder / name, match["site"], unpacked.name))
    return dict(packages)


def _choose_table(package: _TablePackage, table: str, names: Iterable[str]) -> dict[str, str]:
    for name in names:
        if _lowered(name).name == package.file_name:
            return {name: table}
    raise SourceError.at(
        str(package.path), None, f"by its name, this should hold {package.file_name}, and it does not."
    )


def _read_zip(path: Path, site: Site) -> None:
    try:
        with zipfile.ZipFile(path) as packed:
            sizes = {info.filename: info.file_size for info in packed.infolist()}
            _pour(path, _choose(sizes, path, site), sizes, lambda name: _open_zipped(packed, name), site)
    except _DAMAGE as error:
        raise SourceError.at(str(path), None, f"the zip file is cut off or damaged ({error}).") from None


def _open_zipped(packed: zipfile.ZipFile, name: str) -> IO[bytes]:
    # zipfile unpacks the other methods with no bound on memory, whatever size the file declares.
    if packed.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        cause = "the zip file uses a method other than Deflate. Unpack it, and give the folder."
        raise SourceError.at(str(packed.filename), None, cause)
    return packed.open(name)


def _read_seven_zip(path: Path, choose: Callable[[Iterable[str]], dict[str, str]], site: Site) -> None:
    from postsfilter.sources.stackexchange import seven_zip

    try:
        # Given an open file, py7zr unpacks in this thread, one member after another.
        with seven_zip.Rationed(path) as file, seven_zip.SevenZipFile(file) as packed:
            sizes = {info.filename: info.uncompressed for info in packed.list() if not info.is_directory}
            chosen = choose(sizes)
            streams.check_expansion(str(path), path.stat().st_size, sum(sizes.values()))
            parsers = {name: _open_parser(path, name, table, site) for name, table in chosen.items()}
            with progress_bar("Reading", sum(sizes[name] for name in chosen), "B") as bar:
                file.is_unpacking = True
                packed.extract(targets=list(chosen), factory=seven_zip.Feeders(parsers, bar.update))
    except seven_zip.PasswordRequired:
        raise SourceError.at(str(path), None, "the 7z file needs a password. Unpack it, and give the folder.") from None
    except (*_DAMAGE, *seven_zip.ERRORS) as error:
        raise SourceError.at(str(path), None, f"the 7z file is cut off or damaged ({error}).") from None
    for parser in parsers.values():
        parser.feed(b"")
