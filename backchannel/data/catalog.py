"""The public data sets: where each file comes from, its checksum, and where it is kept."""

import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from backchannel.data.schema_file import schema_file_of
from backchannel.data.splits import roles_in_name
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
_SNIPS = Source(
    folder="snips",
    url=f"{_GITHUB}/MiuLab/SlotGated-SLU/61f0307c729b1fad479ef1de94aa5ac5dee601b0/data/snips",
    credit="Coucke et al. 2018; split by Goo et al. 2018. CC0",
    checksums={
        "test/label": "37a26da3ad079bb41c42c85a3a8f827eb47efec4c5917ce5d08f4b2736e4f830",
        "test/seq.in": "c1e341173fcea2951a8ca371956a6f81c76de87b9583c62eb87edd6158fa3a7c",
        "test/seq.out": "58c07c9097d5e1f78889765c2a535a160f6455b90b3142055c8051847afcca47",
        "train/label": "bfd7df6cf9dd76c5da5d8b61bc85f90386197bdd3d7510c1d324c051537b962f",
        "train/seq.in": "04ad1e3f2121d83c6478f9a4b17d2dbdc21d06d6127f73cb7af835ed733f9855",
        "train/seq.out": "fd5f2121d8055827e5d6b3d3bac30f3d7e94e82a5d437751960cbdd9e1b4f6d3",
        "valid/label": "9c1dd041216f647bcfca838aaf1a48eb5781e4404256d31ff07cd38a5436c52f",
        "valid/seq.in": "64e0f6d8ad8aab3a3828164d7d53731a0993d3ca1aed437ceaca6d3d568d410e",
        "valid/seq.out": "712e6d34feb8d52d208b820a5f8bae6e6ff990f08374507dfde22de389088319",
    },
)
_TOP = Source(
    folder="top",
    url=f"{_GITHUB}/sz128/slot_filling_and_intent_detection_of_SLU/40f334417a93bcfd4bb3da2cf043ab13973ae695"
    "/data/multilingual_task_oriented_data/en",
    credit="Schuster et al. 2019. CC BY-SA",
    checksums={
        "test": "36e4961e939b1936f665ff3938827789b4f548e53c55409d539af58c5e9ae17e",
        "train": "258ed2df486a2673154278708e24b8431b6646780e5af8efc7a00881db3d8406",
        "valid": "c5fa3eeea7b9d9c20121709442bd8687cfb759f967ca01f9172decc7b90df28d",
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
    "snips": DataSet("SNIPS, 14,484 utterances with intents and slots", _SNIPS),
    "top": DataSet("Multilingual TOP, its 43,323 English utterances", _TOP),
    "uss": DataSet("1,000 MultiWOZ dialogs whose turns people rated", _USS),
}
BUILT_IN = {
    "town": "An invented town with MultiWOZ's schema, and 1,000 scripted demonstrations",
    "town-slu": "What the town's simulated users say, with intents and slots",
}
DIALOG_DATA = ("town", "multiwoz21-2k", "multiwoz21")
SLU_DATA = ("town-slu", "snips", "top")


def is_dialog_data(data: str) -> bool:
    """Whether a name or a path holds dialogs, rather than SLU utterances."""
    if data in (*DIALOG_DATA, *SLU_DATA):
        return data in DIALOG_DATA
    path = Path(data)
    if not path.exists():
        raise InputError(f"Unknown data {data!r}. Choose one of {', '.join(DIALOG_DATA + SLU_DATA)}, or give a path.")
    if schema_file_of(data) or (path / "db").is_dir():
        return True
    files = corpus_files(path)
    if files and path.is_dir() and any(map(_may_be_slu_split, path.iterdir())):
        return any(map(_opens_as_dialogs, files))  # and not as a list of labels, say
    return bool(files)


def _may_be_slu_split(entry: Path) -> bool:
    return entry.name == "seq.in" or (bool(roles_in_name(entry)) and entry.suffix.lower() not in (".json", ".zip"))


def _opens_as_dialogs(file: Path) -> bool:
    if file.suffix.lower() == ".zip":
        return any(map(may_hold_dialogs, _members(file)))
    with file.open("rb") as stream:
        return re.search(rb'"(log|turns)"\s*:\s*\[', stream.read(1 << 20)) is not None


def _members(archive: Path) -> list[str]:
    try:
        with zipfile.ZipFile(archive) as opened:
            return opened.namelist()
    except zipfile.BadZipFile:
        return []


def corpus_files(path: Path) -> list[Path]:
    """A .json or .zip file, or those of a folder that aren't known to hold something else."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in (".json", ".zip") else []
    return [file for file in sorted(path.iterdir()) if file.is_file() and may_hold_dialogs(file.name)]


def may_hold_dialogs(name: str) -> bool:
    others = r"^\.|(_db|_acts|listfile|_ids)\.json$|^(ontology|slot_descriptions|dummy_data)\."
    return name.lower().endswith((".json", ".zip")) and not re.search(others, name.lower())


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
    listings = [Listing(name, summary, "built in", "Apache-2.0") for name, summary in BUILT_IN.items()]
    for name, data_set in DATA_SETS.items():
        status = "not fetched" if data_set.missing_files() else "ready"
        listings.append(Listing(name, data_set.summary, status, data_set.source.credit))
    return listings
