"""Downloading a public data set."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import pooch

from backchannel.data.catalog import BUILT_IN, DATA_SETS, DataSet
from backchannel.data.drafting.convlab3 import read_unified
from backchannel.data.drafting.sgd import read_sgd, sgd_splits
from backchannel.data.drafting.writing import draft_output, write_conversion
from backchannel.errors import InputError, choose
from backchannel.outputs import FileKind, Output, any_content

_TIMEOUT_SECONDS = 60
_DOWNLOAD = FileKind("download", any_content)


def _is_intact(path: Path, checksum: str) -> bool:
    if checksum.startswith("git:"):
        content = path.read_bytes()
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == checksum.removeprefix("git:")
    return bool(pooch.file_hash(str(path)) == checksum)


def fetch_data(name: str, *, force: bool = False, progress: bool = False) -> Path:
    """Download the files of a data set that are missing, check them, convert any corpus, and return their folder."""
    if name in BUILT_IN:
        raise InputError(f"{name} is built in and needs no download.")
    data_set = choose("data set", name, DATA_SETS)
    download = pooch.HTTPDownloader(progressbar=progress, timeout=_TIMEOUT_SECONDS)
    for file in data_set.downloads:
        path = data_set.download_folder / file
        checksum = data_set.source.checksums[file]
        url = f"{data_set.source.url}/{file}"
        if path.is_file() and _is_intact(path, checksum):
            continue
        if path.exists() and not force:
            raise InputError(f"{path} differs from the published file. Pass --force to download it again.")
        with Output(path, _DOWNLOAD, force).staged() as draft:
            try:
                download(url, str(draft), None)
            except OSError as error:
                raise InputError(f"Can't download {url}: {error}. Try again, or save that file as {path}.") from None
            if not _is_intact(draft, checksum):
                raise InputError(f"{url} arrived with the wrong checksum and was not kept. Try again.")
    if data_set.converted and (force or data_set.missing_files()):
        _convert(data_set, data_set.converted.domains)
    return data_set.folder


def _convert(data_set: DataSet, names: Sequence[str]) -> None:
    files = [data_set.download_folder / file for file in data_set.downloads]
    if sgd_splits(data_set.download_folder):
        dialog_files = [file for file in files if file.name != "schema.json"]
        domains, dialogs = read_sgd(data_set.download_folder, names, dialog_files)
    else:
        domains, dialogs = read_unified(files[0], names)
    heading = f"{data_set.summary}. {data_set.source.credit}."
    write_conversion(draft_output(data_set.folder, force=True), domains, dialogs, heading)
