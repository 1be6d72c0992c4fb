"""What a file's name says about its part in training and testing."""

import re
from pathlib import Path
from typing import Literal

Role = Literal["train", "valid", "eval", "test"]

_NAMES: dict[Role, str] = {
    "train": "train|training",
    "valid": "val|valid|validate|validation|dev|devel|development",
    "eval": "eval|evaluation",
    "test": "test|tests|testing|held[ _-]?out|hold[ _-]?out",
}
_PATTERNS = {
    role: re.compile(rf"(?<![a-z])(?:{names})(?:set|data|dataset|split)?(?![a-z])") for role, names in _NAMES.items()
}


def roles_in_name(path: Path) -> set[Role]:
    """The role must be a word of its own, as in myTrain.csv or testset.csv and unlike latest.csv."""
    if path.name.startswith((".", "~")):
        return set()
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.name).lower()
    return {role for role, pattern in _PATTERNS.items() if pattern.search(name)}
