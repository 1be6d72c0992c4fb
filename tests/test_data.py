import functools
import hashlib
import http.server
import json
import threading
import zipfile

import pytest
from helpers import HOTEL, TOWN, write_town

import backchannel
from backchannel.agents.demonstrations import load_examples
from backchannel.data import catalog
from backchannel.data.corpus import read_corpus
from backchannel.simulator.world import load_world

FILES = {"db/a.json": b"[1]" * 1000, "b.zip": b"hello\n"}


class Handler(http.server.SimpleHTTPRequestHandler):
    def copyfile(self, source, destination):
        destination.write(source.read(10 if self.server.breaks_off else -1))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a small data set called `tiny` on loopback."""
    for name, content in FILES.items():
        (tmp_path / "remote" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "remote" / name).write_bytes(content)
    checksums = {
        "db/a.json": hashlib.sha256(FILES["db/a.json"]).hexdigest(),
        "b.zip": "git:ce013625030ba8dba906f756967f9e9ca394464a",
    }
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "remote")) as running:
        running.breaks_off = False
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        source = catalog.Source("tiny", f"http://127.0.0.1:{running.server_port}", "nobody", checksums)
        monkeypatch.setitem(catalog.DATA_SETS, "tiny", catalog.DataSet("tiny", source))
        monkeypatch.setenv("BACKCHANNEL_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield running
        running.shutdown()


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def status(name):
    return next(entry.status for entry in backchannel.list_data() if entry.name == name)


def test_fetch_downloads_and_checks(server):
    assert status("tiny") == "not fetched"
    assert files_in(backchannel.fetch_data("tiny", progress=True)) == FILES
    assert status("tiny") == "ready"


def test_a_broken_or_altered_download_leaves_no_file(server, tmp_path):
    server.breaks_off = True
    with pytest.raises(backchannel.InputError, match="Can't download"):
        backchannel.fetch_data("tiny")
    server.breaks_off = False
    (tmp_path / "remote/db/a.json").write_bytes(b"other")
    with pytest.raises(backchannel.InputError, match="wrong checksum"):
        backchannel.fetch_data("tiny")
    assert files_in(tmp_path / "data") == {}


def test_a_changed_file_is_replaced_only_with_force(server):
    folder = backchannel.fetch_data("tiny")
    (folder / "b.zip").write_bytes(b"mine")
    with pytest.raises(backchannel.InputError, match="--force"):
        backchannel.fetch_data("tiny")
    assert (folder / "b.zip").read_bytes() == b"mine"
    assert files_in(backchannel.fetch_data("tiny", force=True)) == FILES


def test_the_checksums_are_those_of_the_public_files(multiwoz, uss):
    for name in (multiwoz, uss):
        data_set = catalog.DATA_SETS[name]
        for file in data_set.files:
            assert hashlib.sha256((data_set.folder / file).read_bytes()).hexdigest() == data_set.source.checksums[file]


def test_missing_data_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKCHANNEL_DATA", str(tmp_path))
    with pytest.raises(backchannel.InputError, match="backchannel data fetch multiwoz21-2k"):
        backchannel.evaluate("expert", "multiwoz21-2k")


def test_the_corpus_is_read_whole(multiwoz):
    examples = load_examples(multiwoz)
    assert (len(set(examples.dialogs)), len(examples)) == (1999, 14_529)


def test_multiwoz21_learns_from_the_train_split(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKCHANNEL_DATA", str(tmp_path))
    with zipfile.ZipFile(write_town(tmp_path / "multiwoz21") / "train.json.zip", "w") as archive:
        archive.writestr("train.json", json.dumps({"A": dialog(HOTEL["name"])}))
    assert len(load_examples("multiwoz21")) == 1


def dialog(name):
    turns = [
        {"Hotel-Inform": [["Name", name]]},
        {"Hotel-Inform": [["Phone", "1"], ["Phone", "2"], ["Addr", "3"], ["Addr", "4"]]},
    ]
    return {"goal": {}, "log": [{"dialog_act": acts} for acts in turns]}


def test_an_unannotated_dialog_is_named_and_not_read_as_silence(tmp_path, caplog):
    corpus = {"A": dialog(HOTEL["name"]), "B": {"log": [{"text": "hi"}, {"text": "hello"}]}}
    (write_town(tmp_path) / "data.json").write_text(json.dumps(corpus), encoding="utf-8-sig")
    examples = load_examples(str(tmp_path))
    assert [backchannel.decode_action(action) for action in examples.actions] == [
        ["Hotel-Inform-Addr-1", "Hotel-Inform-Addr-2", "Hotel-Inform-Phone-1"]
    ]
    assert "1 dialogs that have no act annotations: B" in caplog.text


@pytest.mark.parametrize(("said", "matches"), [("name", 1), ("upper", 1), ("typo", 1), ("part", 1), ("other", 0)])
def test_what_people_say_is_mapped_to_the_database(tmp_path, said, matches):
    name = HOTEL["name"]
    text = {"name": name, "upper": name.upper(), "typo": name[1:], "part": name.rsplit(" ", 1)[0], "other": "the ritz"}[
        said
    ]
    (write_town(tmp_path) / "data.json").write_text(json.dumps({"A": dialog(text)}))
    assert load_examples(str(tmp_path)).observations[0, backchannel.FEATURES.index(f"matches:{matches}")]


def test_a_real_data_json_is_read(tmp_path, beside_data):
    (write_town(tmp_path) / "data.json").write_bytes(beside_data("samples/multiwoz21-data.json").read_bytes())
    assert len(read_corpus(str(tmp_path)).dialogs) == 5


def test_the_sampler_serves_any_database(tmp_path):
    tiny = {name: rows[:2] for name, rows in TOWN.items() if rows}
    tiny["hotel"] = [tiny["hotel"][0] | {"stars": "?"}, tiny["hotel"][1]]
    result = backchannel.evaluate("expert", str(write_town(tmp_path, **tiny)), dialogs=5000)
    assert (result.mean("success"), result.data_checksum != load_world("town").checksum) == (1, True)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"hotel": []}, "one or more objects"),
        ({"hotel": [{"Name": "x"}]}, 'has the field "name"'),
        ({"taxi": []}, "taxi_types"),
        ({"train": [TOWN["train"][0] | {"leaveAt": "noon"}]}, "Train 1 of"),
    ],
)
def test_a_bad_database_is_refused(tmp_path, tables, message):
    with pytest.raises(backchannel.InputError, match=message):
        load_world(str(write_town(tmp_path, **tables)))


def test_the_unified_format_gives_multiwozs_own_turns_zipped_or_not(multiwoz, beside_data, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.write(beside_data("samples/convlab3-unified.json"), "data/dialogues.json")
        archive.writestr("data/ontology.json", "{}")
    unified, original = (
        read_corpus(str(path)).dialogs for path in (tmp_path, beside_data("samples/multiwoz21-data.json"))
    )
    for ours, theirs in ((unified[1], original[1]), (unified[2], original[3])):  # the same dialogs
        kinds = [
            [sorted(act[:3] for act in side) for turn in dialog.turns for side in turn] for dialog in (ours, theirs)
        ]
        assert kinds[0] == kinds[1]
    assert load_examples(str(tmp_path / "data.zip")).observations[:, backchannel.FEATURES.index("unavailable")].any()
