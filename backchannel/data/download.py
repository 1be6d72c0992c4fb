"""Downloading a public data set."""

import hashlib
from pathlib import Path

import pooch

from backchannel.data.catalog import BUILT_IN, DATA_SETS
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
    """Download the files of a data set that are missing, check them all, and return their folder."""
    if name in BUILT_IN:
        raise InputError(f"{name} is built in and needs no download.")
    data_set = choose("data set", name, DATA_SETS)
    download = pooch.HTTPDownloader(progressbar=progress, timeout=_TIMEOUT_SECONDS)
    for file in data_set.files:
        path = data_set.folder / file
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
    return data_set.folder
