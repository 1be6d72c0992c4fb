"""Damaged weights are refused, and --labelled tells a share from a count."""

import shutil
from pathlib import Path

import pytest

import backchannel

STORED = Path(__file__).parent / "stored" / "v1"


@pytest.mark.parametrize("kept_share", [0.5, 0.25])
@pytest.mark.parametrize("source", ["agent", "tagger", "new"])
def test_weights_that_end_in_zeros_are_refused(source, kept_share, start, tmp_path):
    folder = shutil.copytree(start if source == "new" else STORED / source, tmp_path / "copy")
    backchannel.load_agent(folder)
    content = (folder / "weights.safetensors").read_bytes()
    (folder / "weights.safetensors").write_bytes(content[: int(kept_share * len(content))].ljust(len(content), b"\0"))
    with pytest.raises(backchannel.InputError, match="damaged"):
        backchannel.load_agent(folder)


@pytest.mark.parametrize(("labelled", "n_dialogs"), [("1.0", 1000), ("1", 1), ("0.1", 100), ("20.0", 20)])
def test_labelled_is_a_share_up_to_one_point_zero_and_otherwise_a_count(labelled, n_dialogs, tmp_path, cli):
    assert cli("train", "--data", "town", "--labelled", labelled, "--set", "max_steps=1", "--out", tmp_path)[0] == 0
    assert len(set(backchannel.load_agent(tmp_path).labelled.dialogs.tolist())) == n_dialogs
