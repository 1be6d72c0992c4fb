"""The public data sets: where each file comes from, its checksum, and where it is kept."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from backchannel.errors import InputError, choose


@dataclass(frozen=True)
class Source:
    """A folder of a public repository, at one commit."""

    folder: str
    url: str
    credit: str
    checksums: dict[str, str]
    """SHA-256 by file, or "git:" and the blob id where only that is known."""


@dataclass(frozen=True)
class DataSet:
    summary: str
    source: Source
    left_out: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return data_folder() / self.source.folder

    @property
    def files(self) -> list[str]:
        return [name for name in self.source.checksums if name not in self.left_out]

    def missing_files(self) -> list[str]:
        return [name for name in self.files if not (self.folder / name).is_file()]


_GITHUB = "https://raw.githubusercontent.com"

_MULTIWOZ = Source(
    folder="multiwoz21",
    url=f"{_GITHUB}/thu-coai/ConvLab-2/b014b81fcb1ff74f54681917eee39c14c87af3e5/data/multiwoz",
    credit="Budzianowski et al. 2018, Eric et al. 2019; user acts by ConvLab. CC BY 4.0",
    checksums={
        "db/attraction_db.json": "ac2486936c373917fd9ed1aa46d0e63f7dc6fae4667c80e62b643ac6051e9848",
        "db/hospital_db.json": "6b1c867e54fa1ca92b58036945819168ec4ac981da28a09d9dec0ed9d6185937",
        "db/hotel_db.json": "972bbd65beada7c64f0b87322c694fd9173b46cf8e61ca3bbe951717ac1d1662",
        "db/police_db.json": "5282b151240e9e31682172c806722ee117da9e7a9fe701b00b77b98ae118bf6f",
        "db/restaurant_db.json": "7864b4e36027af0907d6afe9ed962fecd6c6966cd626b8ae9341708a04ea201a",
        "db/taxi_db.json": "4305d9410d8674313ea1e227c3f9bfa5f15ff0bb2a4976d9ab8d656aa558ee23",
        "db/train_db.json": "4818e735bae20690f6d0d06bb2ae8eec1981c0b680258a970dc01c9073f3fec9",
        "test.json.zip": "438deb6ff5402cef5ff29cc0d5a10db818c1e9142727c1d631e71b563c66a5b4",
        "val.json.zip": "25ddfd4d0b01304012b54e2d98caa038c91d95295c4b519cc721b9b616f506dc",
        "train.json.zip": "git:ab9c65bb433f0a344494d28874f31e4916ab0efd",
    },
)
_USS = Source(
    folder="uss",
    url=f"{_GITHUB}/sunnweiwei/user-satisfaction-simulation/8ba06bd92570fd94d3ec0cb828aad45172be71b2/dataset",
    credit="Sun et al. 2021. No licence stated: don't redistribute",
    checksums={
        "MWOZ.txt": "32b654c702828bbcef0d9b7b63c096c1b464037a2c4f957cf3d7ec620c6170c8",
    },
)

DATA_SETS = {
    "multiwoz21-2k": DataSet("MultiWOZ 2.1, the 1,999 val and test dialogs", _MULTIWOZ, ("train.json.zip",)),
    "multiwoz21": DataSet("MultiWOZ 2.1, the 8,434 train dialogs", _MULTIWOZ, ("val.json.zip", "test.json.zip")),
    "uss": DataSet("1,000 MultiWOZ dialogs whose turns people rated", _USS),
}
BUILT_IN = {"town": "An invented town with MultiWOZ's schema, and 1,000 scripted demonstrations"}


def data_folder() -> Path:
    return Path(os.environ.get("BACKCHANNEL_DATA") or platformdirs.user_cache_path("backchannel") / "data").expanduser()


def locate(name: str, prefix: str = "") -> Path:
    """The folder of a named data set, all of whose files that start with `prefix` must be there."""
    data_set = choose("data set", name, DATA_SETS)
    missing = [file for file in data_set.missing_files() if file.startswith(prefix)]
    if missing:
        raise InputError(
            f"The data set {name} needs {data_set.folder / missing[0]}. "
            f"Run `backchannel data fetch {name}`, or point BACKCHANNEL_DATA at a folder that has it."
        )
    return data_set.folder


@dataclass(frozen=True)
class Listing:
    name: str
    summary: str
    status: str
    credit: str


def list_data() -> list[Listing]:
    """Every named data set, and whether it is on this machine."""
    return [Listing(name, summary, "built in", "Apache-2.0") for name, summary in BUILT_IN.items()] + [
        Listing(name, entry.summary, "not fetched" if entry.missing_files() else "ready", entry.source.credit)
        for name, entry in DATA_SETS.items()
    ]
