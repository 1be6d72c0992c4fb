"""The chat log: import, and export for `import` and for TRL."""

import gzip
import json

import numpy as np
import pytest
from helpers import write_json_lines

import backchannel
from backchannel.errors import InputError
from backchannel.feedback.logs.chat_rows import read_dialogs

TOOLS = [{"type": "function", "function": {"name": "find_inn", "parameters": {"type": "object"}}}]


def user(text, **more):
    return {"role": "user", "content": text, **more}


def assistant(text, **more):
    return {"role": "assistant", "content": text, **more}


def search(arguments):
    call = {"id": "1", "type": "function", "function": {"name": "find_inn", "arguments": arguments}}
    return [assistant(None, tool_calls=[call]), {"role": "tool", "tool_call_id": "1", "content": '{"count": 1}'}]


MESSAGES = [
    {"role": "system", "content": "Be brief."},
    user("An inn in the north"),
    *search('{"area": "south"}'),
    assistant("Try the Swan, in the south.", feedback="down"),
    user("Wrong, the north"),
    *search('{"area": '),
    *search('{"area": "north"}'),
    assistant("Try the Stag.", feedback=1, timestamp="2026-05-01T10:00:00Z"),
    user([{"type": "text", "text": "Its phone?"}]),
    assistant("I don't know."),
    user("Wrong again"),
]


class Complaints:
    name = "complaints"
    needs = ("text",)

    def detect(self, exchange):
        return np.array(["Wrong" not in turn.reply for turn in exchange.text])


@pytest.fixture
def imported(tmp_path):
    def run(*dialogs, **options):
        file = write_json_lines(tmp_path / "chats.jsonl", dialogs)
        return backchannel.import_log(file, out=tmp_path / "log.parquet", force=True, **options)

    return run


def exported(log, to):
    out = backchannel.export_log(log, to=to, out=log.path.with_name(f"{to}.jsonl"))
    return [json.loads(line) for line in out.read_text(encoding="utf-8").splitlines()]


def ratings(log):
    return [(row["feedback"], row["source"]) for row in log.read().to_pylist()]


def test_a_detector_rates_only_the_turns_with_no_thumb_and_a_reply(imported):
    assert ratings(imported({"messages": MESSAGES})) == [(False, "thumb"), (True, "thumb"), (None, None)]
    liked = {"messages": [user("Hi"), assistant("Hello", feedback=True), user("Wrong"), assistant("Sorry")]}
    log = imported({"messages": MESSAGES}, liked, feedback=Complaints())
    assert ratings(log)[2:] == [(False, "complaints"), (True, "thumb"), (None, None)]


def test_a_dialogs_own_thumb_rates_its_last_turn(imported):
    log = imported({"messages": [user("a"), assistant("b"), user("c"), assistant("d")], "feedback": 0})
    assert ratings(log) == [(None, None), (False, "thumb")]


def test_sft_has_each_sound_message_of_a_liked_turn_and_nothing_else(imported):
    examples = exported(imported({"messages": MESSAGES, "tools": TOOLS}), "sft")
    [call], [answer] = (example["completion"] for example in examples)
    assert call["tool_calls"][0]["function"] == {"name": "find_inn", "arguments": {"area": "north"}}
    assert call["content"] == ""
    assert answer == assistant("Try the Stag.")
    assert examples[1]["prompt"][:-2] == examples[0]["prompt"]
    assert examples[1]["prompt"][-1]["role"] == "tool"
    assert json.loads(examples[0]["tools"]) == TOOLS


def test_a_loop_of_calls_is_not_taught_because_nobody_complained(imported):
    looping = [user("An inn"), *search("{}") * 3, user("Hello?"), assistant("Try the Stag."), user("Thanks")]
    examples = exported(imported({"messages": looping}, feedback=Complaints()), "sft")
    assert [example["completion"] for example in examples] == [[assistant("Try the Stag.")]]


def test_kto_gives_a_turns_label_to_its_tool_calls(imported):
    examples = exported(imported({"messages": MESSAGES}), "kto")
    seen = [(example["turn"], "tool_calls" in example["completion"][0], example["label"]) for example in examples]
    assert seen == [(0, True, False), (0, False, False), (1, True, True), (1, False, True)]


def test_datasets_reads_examples_whose_first_tool_call_comes_late(imported, tmp_path):
    datasets = pytest.importorskip("datasets")
    plain = [{"messages": [user(f"Hi {number}"), assistant("Hello", feedback=1)]} for number in range(40)]
    log = imported(*plain, {"messages": MESSAGES, "tools": TOOLS})
    examples = exported(log, "kto")
    loaded = datasets.Dataset.from_json(str(tmp_path / "kto.jsonl"), cache_dir=str(tmp_path), chunksize=2000)
    assert list(loaded) == examples
    assert len(examples) == 44


def test_an_export_reads_back_whole(imported, tmp_path):
    log = imported(
        {"messages": MESSAGES, "tools": TOOLS, "id": "a"}, {"messages": MESSAGES[1:5]}, feedback=Complaints()
    )
    file = backchannel.export_log(log, to="jsonl", out=tmp_path / "log.jsonl.gz")
    again = backchannel.import_log(file, out=tmp_path / "again.parquet")
    assert again.read() == log.read()
    assert again.manifest == log.manifest


def test_a_log_holds_each_message_once(imported):
    def size(n_turns):
        return imported({"messages": [user("ping"), assistant("pong")] * n_turns, "tools": TOOLS}).read().nbytes

    assert size(400) < 4.1 * size(100)


def test_real_dialogs_keep_every_message(beside_data, tmp_path):
    file = beside_data("samples/openai-messages.jsonl.gz")
    log = backchannel.import_log(file, out=tmp_path / "log.parquet")
    with gzip.open(file) as lines:
        for line, dialog in zip(lines, read_dialogs(log), strict=True):
            stored = [message for turn in dialog.turns for message in turn.prompt + turn.response] + dialog.closing
            assert stored == json.loads(line)["messages"]


@pytest.mark.parametrize(
    ("messages", "problem"),
    [
        (["hello"], "message 1 isn't an object"),
        ([user("a"), {"role": "robot", "content": "b"}], "message 2, column role: expected system, user"),
        ([user("a"), assistant("b", feedback=4)], "message 2, column feedback"),
        ([user("a"), assistant(None, tool_calls=[{"id": "1"}])], "message 2, column tool_calls"),
        ([user("a")], "dialogs in which the assistant said nothing"),
    ],
)
def test_a_bad_message_is_named(imported, messages, problem):
    with pytest.raises(InputError, match=problem):
        imported({"messages": messages})


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("export log.parquet --to sft --out out", "no liked turn"),
        ("export log.parquet --to minari --out out", "a log of the chat task"),
        ("train --log log.parquet --out out", "--to sft"),
        ("train --log log.parquet --init expert --out out", "--to sft"),
        ("estimate expert --log log.parquet", "backchannel evaluate"),
        ("report log.parquet", "--to jsonl"),
    ],
)
def test_other_commands_say_what_to_do_instead(imported, cli, tmp_path, monkeypatch, command, advice):
    imported({"messages": [user("a"), assistant("b", feedback=0)]})
    monkeypatch.chdir(tmp_path)
    status, _, errors = cli(*command.split())
    assert (status, advice in errors) == (2, True), errors
    assert not (tmp_path / "out").exists()
