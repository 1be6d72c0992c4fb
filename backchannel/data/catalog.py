"""The public data sets: where each file comes from, its checksum, and where it is kept."""

import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from backchannel.data.slu_json import opens_as_dialogs, opens_as_utterances
from backchannel.data.splits import roles_in_name
from backchannel.errors import InputError, choose

SCHEMA_FILE = "schema.yaml"
CONVERTED_DIALOGS = "dialogs.json"


@dataclass(frozen=True)
class Source:
    """A folder of a public repository, at one commit."""

    folder: str
    url: str
    credit: str
    checksums: dict[str, str]
    """SHA-256 by file, or "git:" and the blob id where only that is known."""


@dataclass(frozen=True)
class Converted:
    """The schema folder that a download is turned into."""

    folder: str
    domains: tuple[str, ...]


@dataclass(frozen=True)
class DataSet:
    summary: str
    source: Source
    left_out: tuple[str, ...] = ()
    converted: Converted | None = None

    @property
    def download_folder(self) -> Path:
        return data_folder() / self.source.folder

    @property
    def downloads(self) -> list[str]:
        return [name for name in self.source.checksums if name not in self.left_out]

    @property
    def folder(self) -> Path:
        """Where the files that commands read are."""
        return data_folder() / self.converted.folder if self.converted else self.download_folder

    @property
    def files(self) -> list[str]:
        if self.converted is None:
            return self.downloads
        return [SCHEMA_FILE, CONVERTED_DIALOGS, *(f"{domain}.csv" for domain in self.converted.domains)]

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
_CLINC = Source(
    folder="clinc150",
    url=f"{_GITHUB}/clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de/data",
    credit="Larson et al. 2019. CC BY 3.0",
    checksums={
        "data_full.json": "36923c3705a59e08fe9c3883d8bc2dd966ef93e22cb78ac41171782a698d56e0",
        "domains.json": "b947b579d3b8e74b06f93b01083d8efaff2888b43a3e362533bd88a6e1211b3a",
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
_CAMREST = Source(
    folder="sources/camrest",
    url=f"{_GITHUB}/ConvLab/ConvLab-3/2a168fc9843e54a468ddec71e001b7559c36aff4/data/unified_datasets/camrest",
    credit="Wen et al. 2017; in ConvLab-3's format. CC BY 4.0",
    checksums={"data.zip": "0d565a75691510d2c853ac41e6c8e5fb7cae53757446c47fae313d13ca5a3c0c"},
)
_SGD = Source(
    folder="sources/sgd/train",
    url=f"{_GITHUB}/google-research-datasets/dstc8-schema-guided-dialogue"
    "/e852981ae34990f4358979625854259302feaa78/train",
    credit="Rastogi et al. 2020. CC BY-SA 4.0",
    checksums={
        "schema.json": "97b6c21673aa7e5c2d1ceef52aa35170c565223cdcbf33bb24c69739bda04a82",
        "dialogues_001.json": "5ce28a6e656bc88c1da29c983d243d5a81eb37de92698da3864d1cf02894ca24",
        "dialogues_002.json": "56a06f9762593b27f5b34225de4ce37da5e83c9c5747e56bca2899f147d88b3e",
        "dialogues_003.json": "aae3d8d141c8c36bc5268ca573044b4e82d4534947c169d951a1f229b9852029",
        "dialogues_004.json": "4f4aa821e01d7d9efd44c2e89264d37e428045e7058bf3b3c6be0eaec09eddce",
        "dialogues_015.json": "b698e8db9b0898186453ec9fcec5f80ab043cfe301447d28dc577e99bd3acfd3",
        "dialogues_016.json": "5a7d85a3058f38bf40290782721865c3d816f43841e0cd302b21167eefecf449",
        "dialogues_017.json": "0eb666f375ba2cc6362c88c02cfd255b702a2b8216e30fce200f630bcca99fa0",
        "dialogues_018.json": "ceadf059b7c4ec5e31b7b53ee696198c7a5baa2ff03544b81b4adbe9cb7eca05",
        "dialogues_019.json": "96adb06dd0605bb3536bc5e795d045d745a035e9d1c2ed05f7e89937fe883fb9",
        "dialogues_021.json": "f13f15b1b62f62d4ae6b71db4f37a1843861d8c1c8907fd0fde19451c08576e9",
        "dialogues_024.json": "fc951b44990efac041bbbd993172b954d3d55af8230a00ce78ba8bbd50daf82a",
        "dialogues_025.json": "8305b0d85317d77c5b6ebf128ba4d5e2410e248071a49eb2e05b1ee347c1833d",
        "dialogues_026.json": "2b2e2c497c870d39c575892c7aae38b08cd4e39bd3a795be1e8550330e747800",
        "dialogues_027.json": "63b5dd62e100afa001b596cda967f5bc86f93dc1072bd00bdc57a198ff691268",
        "dialogues_032.json": "70a0916baba1e2fbeaef8bc8c2086cd3f31555a8eaec6d0eed80e483ed2b9a59",
        "dialogues_036.json": "34223f6b06febfc5b86b0b20324e98b42e9ab4ca7e9c9797c6ba4e49e86e5cce",
        "dialogues_038.json": "936ee784006908d323d558b84e1646dd932a3b4978bc03deafa1da6e2776e6f0",
        "dialogues_039.json": "155da94cb95bdbc95e52062459e46b98cce4c8e049b956c5f285ce7a821a08c3",
        "dialogues_040.json": "c807c28a3d1dbbe8ecaddd96ed97ac7b67918b12181e07eb89fb046ef6084891",
        "dialogues_043.json": "98c9cc7865bc70e67123cc4e64daad8843d5750552bae2559d7bb95aae782c0a",
        "dialogues_044.json": "8d3024399540122bef422925f2508ead00bcd85e4f07e16236de87747555fe5f",
    },
)
_SGD_FILES = {
    "Restaurants_1": (1, 2, 3, 4, 43),
    "Flights_1": (15, 16, 17, 18, 19, 21, 24, 25, 36, 38),
    "Buses_2": (25, 26, 27, 44),
    "Banks_1": (32, 39, 40),
}
"""The numbers of the files that each service's dialogs are taken from."""


def _sgd(folder: str, *services: str) -> DataSet:
    needed = {f"dialogues_{number:03}.json" for service in services for number in _SGD_FILES[service]}
    left_out = tuple(name for name in _SGD.checksums if name not in {"schema.json", *needed})
    return DataSet(f"Schema-Guided Dialogue: {', '.join(services)}", _SGD, left_out, Converted(folder, services))


DATA_SETS = {
    "multiwoz21-2k": DataSet("MultiWOZ 2.1, the 1,999 val and test dialogs", _MULTIWOZ, ("train.json.zip",)),
    "multiwoz21": DataSet("MultiWOZ 2.1, the 8,434 train dialogs", _MULTIWOZ, ("val.json.zip", "test.json.zip")),
    "camrest": DataSet("CamRest676, 676 dialogs", _CAMREST, converted=Converted("camrest", ("restaurant",))),
    "sgd-restaurants": _sgd("sgd-restaurants", "Restaurants_1"),
    "sgd-flights": _sgd("sgd-flights", "Flights_1"),
    "sgd-buses": _sgd("sgd-buses", "Buses_2"),
    "sgd-banks": _sgd("sgd-banks", "Banks_1"),
    "sgd": _sgd("sgd", *_SGD_FILES),
    "snips": DataSet("SNIPS, 14,484 utterances with intents and slots", _SNIPS),
    "top": DataSet("Multilingual TOP, its 43,323 English utterances", _TOP),
    "clinc150": DataSet("CLINC150, 22,500 utterances with 150 intents and no slots", _CLINC),
    "uss": DataSet("1,000 MultiWOZ dialogs whose turns people rated", _USS),
}
BUILT_IN = {
    "town": "An invented town with MultiWOZ's schema, and 1,000 scripted demonstrations",
    "town-slu": "What the town's simulated users say, with intents and slots",
}
DIALOG_DATA = ("town", "multiwoz21-2k", "multiwoz21")
"""Those with MultiWOZ's schema."""
SCHEMA_DATA = tuple(name for name, data_set in DATA_SETS.items() if data_set.converted)
"""Those with a schema of their own."""
SLU_DATA = ("town-slu", "snips", "top", "clinc150")


def is_dialog_data(data: str) -> bool:
    """Whether a name or a path holds dialogs, rather than SLU utterances."""
    names = (*DIALOG_DATA, *SCHEMA_DATA, *SLU_DATA)
    if data in names:
        return data not in SLU_DATA
    path = Path(data)
    if not path.exists():
        raise InputError(f"Unknown data {data!r}. Choose one of {', '.join(names)}, or give a path.")
    if path.name == SCHEMA_FILE or (path / SCHEMA_FILE).is_file() or (path / "db").is_dir():
        return True
    files = corpus_files(path)
    may_be_slu = path.is_dir() and any(map(_may_be_slu_split, path.iterdir()))
    if may_be_slu or any(map(opens_as_utterances, files)):
        return any(map(_opens_as_dialogs, files))  # and not as a list of labels, say
    return bool(files)


def _may_be_slu_split(entry: Path) -> bool:
    return entry.name == "seq.in" or (bool(roles_in_name(entry)) and entry.suffix.lower() not in (".json", ".zip"))


def _opens_as_dialogs(file: Path) -> bool:
    if file.suffix.lower() == ".zip":
        return any(map(may_hold_dialogs, _members(file)))
    return opens_as_dialogs(file)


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
