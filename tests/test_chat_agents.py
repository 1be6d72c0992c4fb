"""Users' own chat agents, in `evaluate`, `log`, `human export` and `chat`."""

import asyncio
import json
import random
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from chat_server import scripted_reply
from helpers import TOWN

import backchannel
from backchannel.agents.chat.fingerprints import fingerprint
from backchannel.envs.chat.outcome import CAUSES
from backchannel.errors import InputError
from backchannel.feedback.logs.chat_rows import read_dialogs
from backchannel.tasks.chat.metrics import METRICS, pass_rates


class Scripted:
    def respond(self, messages, tools):
        return scripted_reply(messages, tools)


class Unhurried:
    def respond(self, messages, tools):
        time.sleep(random.random() / 500)
        return scripted_reply(messages, tools)


class Asynchronous:
    async def respond(self, messages, tools):
        await asyncio.sleep(random.random() / 500)
        return scripted_reply(messages, tools)


class Batched:
    def respond(self, messages, tools):
        raise AssertionError("It should have been asked in a batch.")

    def respond_batch(self, conversations, tools):
        return [scripted_reply(messages, tools) for messages in conversations]


class Destructive:
    def respond(self, messages, tools):
        reply = scripted_reply(messages, tools)
        messages[0]["content"] = ""
        tools.clear()
        return reply


class Remembering:
    """It fails if it is shown a dialog other than the one that it has followed from the start."""

    def __init__(self):
        self.seen = None

    def respond(self, messages, tools):
        assert messages[: len(self.seen)] == self.seen if self.seen else len(messages) == 2
        self.seen = messages
        return scripted_reply(messages, tools)


class Resettable(Remembering):
    def reset(self):
        self.seen = None


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def logged(agent, **options):
    return backchannel.log_dialogs(agent, out="log.parquet", dialogs=10, max_turns=4, force=True, **options).read()


@pytest.mark.parametrize(
    ("agent", "concurrency"),
    [
        (Unhurried(), 7),
        (Asynchronous(), 7),
        (Batched(), 4),
        (Destructive(), 3),
        (Remembering, 7),
        (lambda: Remembering(), 7),
        (Resettable(), None),
        (scripted_reply, 2),
        ("test_chat_agents:Remembering", 3),
    ],
)
def test_the_same_replies_give_the_same_dialogs_from_any_agent_at_any_concurrency(agent, concurrency):
    noise = backchannel.Noise(0.2, 0.2, 0.2)
    assert logged(agent, concurrency=concurrency, noise=noise) == logged(Scripted(), noise=noise)


def test_an_agent_runs_on_other_threads_only_if_it_or_the_caller_says_so():
    class Watched:
        def __init__(self):
            self.threads = set()

        def respond(self, messages, tools):
            self.threads.add(threading.current_thread())
            return "Hello"

    agent = Watched()
    logged(agent)
    assert agent.threads == {threading.current_thread()}
    with pytest.raises(InputError, match="keeps the state of one dialog"):
        logged(Resettable(), concurrency=2)

    class Meeting:
        thread_safe = True
        barrier = threading.Barrier(8, timeout=20)

        def respond(self, messages, tools):
            self.barrier.wait()
            return "Hello"

    assert "agent_error" not in backchannel.evaluate(Meeting(), dialogs=8, max_turns=1).failures


def test_an_exception_costs_its_dialog_and_a_lost_connection_costs_nothing(caplog):
    errors = iter([KeyError("area"), ConnectionResetError("gone"), backchannel.ServerError("busy")])

    def respond(messages, tools):
        if len(messages) == 4 and (error := next(errors, None)):
            raise error
        return "Which area would you like?"

    result = backchannel.evaluate(respond, dialogs=5, max_turns=3)
    assert (result.broken, result.failures["agent_error"], sum(result.failures.values())) == (2, 1, 3)
    assert result.outcomes["success"].plain() == [0, None, None, 0, 0]
    first = result.examples[0]
    assert (first.wrong_turn, first.turns[3][0], first.correction) == (3, "system", "It raised KeyError: 'area'")
    assert "raise error" in caplog.text


@pytest.mark.parametrize("reply", [None, 7, ["a"], {"content": {1, 2}}, {"tool_calls": "x"}, "\ud83d", {"choices": []}])
def test_no_reply_stops_the_run(reply):
    result = backchannel.evaluate(lambda messages, tools: reply, dialogs=2, max_turns=2)
    assert sum(result.failures.values()) == 2


def test_pass_k_is_the_share_of_sets_of_k_trials_that_all_succeed():
    successes = np.array([[1, 1, 1, 0], [1, 1, np.nan, np.nan], [0, 1, 0, 0]])
    assert pass_rates(successes, 1).tolist() == [0.75, 1, 0.25]
    assert pass_rates(successes, 2).tolist() == [0.5, 1, 0]
    np.testing.assert_equal(pass_rates(successes, 3), [0.25, np.nan, 0])


def test_a_control_and_an_agent_meet_on_the_leaderboard(cli):
    for name, agent in {"control": ["expert", "--as-chat"], "ours": ["test_chat_agents:Scripted"]}.items():
        status, record, errors = cli("evaluate", *agent, "--dialogs", 6, "--trials", 2, "--json")
        assert status == 0, errors
        Path(f"{name}.json").write_text(record, encoding="utf-8")
    control, ours = (backchannel.Result(**json.loads(Path(f"{name}.json").read_text())) for name in ("control", "ours"))
    assert control.mean("pass^2") == 1 > control.metrics["pass^2"].low
    assert control.mean("tool_calls") > 1
    assert control.command.endswith("--trials 2 --as-chat")
    assert sum(ours.failures.values()) == 12
    assert all(example.turns[example.wrong_turn][0] == "system" and example.correction for example in ours.examples)
    backchannel.leaderboard(["control.json", "ours.json"], out="board")
    assert "test_chat_agents:Scripted" in Path("board/leaderboard.csv").read_text(encoding="utf-8-sig")


def test_a_log_has_the_detectors_feedback_and_reads_back():
    log = backchannel.log_dialogs(Scripted(), out="log.parquet", dialogs=6, feedback="oracle")
    rows = log.read()
    assert rows["feedback"] == rows["truth_feedback"]
    assert set(rows["feedback"].to_pylist()) == {True, False}
    backchannel.export_log(log, to="jsonl", out="log.jsonl")
    assert backchannel.import_log("log.jsonl", out="again.parquet").read() == rows


def test_judges_compare_a_chat_agent_with_a_policy_on_the_same_goals():
    backchannel.human_export(Scripted(), "expert", out="study", dialogs=3)
    assert json.loads(Path("study/key.json").read_text())["environment"] == "backchannel/Chat-v0"
    table = Path("study/judges/crowd.csv").read_text(encoding="utf-8-sig")
    assert "System: Anything else?" in table
    assert "find_" not in table


def test_every_cause_is_explained():
    assert set(METRICS.causes) == {*CAUSES, "agent_error", "context_overflow"}


def test_options_of_one_task_are_refused_by_another():
    with pytest.raises(InputError, match="--trials is for chat agents"):
        backchannel.evaluate("expert", trials=2)
    with pytest.raises(InputError, match="scored strictly"):
        backchannel.evaluate(Scripted(), scoring="gdpl")


def test_a_person_chats_with_an_agent_whose_tools_are_run():
    def respond(messages, tools):
        if messages[-1]["role"] == "tool":
            return f"There are {json.loads(messages[-1]['content'])['count']}."
        return {"tool_calls": [{"id": "1", "function": {"name": "find_hotel", "arguments": '{"area": "north"}'}}]}

    talk = backchannel.Chat(respond)
    n_hotels = sum(hotel["area"] == "north" for hotel in TOWN["hotel"])
    assert talk.say("Hotels in the north?") == f"There are {n_hotels}."
    [dialog] = read_dialogs(talk.save("talk.parquet"))
    assert [message["role"] for message in dialog.turns[0].response] == ["assistant", "tool", "assistant"]


INTERRUPTED = """
import pathlib
import prompts

class Agent:
    turn = 0

    def respond(self, messages, tools):
        self.turn += 1
        with open("calls", "a") as calls:
            calls.write("x")
        if pathlib.Path("calls").read_text() == "x" * 8:
            raise KeyboardInterrupt
        return f"{prompts.GREETING} {self.turn}"
"""


@pytest.mark.parametrize(("greeting", "n_calls"), [("Hello", 8 + 6), ("Good day", 8 + 12)])
def test_an_agent_with_state_resumes_whole_dialogs_unless_its_code_changed(greeting, n_calls):
    def play():
        for module in ("mine", "prompts"):
            sys.modules.pop(module, None)
        return backchannel.evaluate("mine:Agent", dialogs=4, max_turns=3)

    Path("mine.py").write_text(INTERRUPTED)
    Path("prompts.py").write_text("GREETING = 'Hello'")
    with pytest.raises(KeyboardInterrupt):
        play()
    Path("prompts.py").write_text(f"GREETING = {greeting!r}")
    for example in play().examples:
        assert [text for speaker, text in example.turns if speaker == "system"] == [f"{greeting} {n}" for n in "123"]
    assert len(Path("calls").read_text()) == n_calls


@pytest.mark.parametrize(
    "source",
    [
        "MODEL = os.environ['MODEL']\ndef agent(messages, tools): return MODEL",
        "class agent:\n    model = os.environ['MODEL']\n    def respond(self, messages, tools): ...",
        "class agent:\n    def __init__(self): self.config = types.SimpleNamespace(m=os.environ['MODEL'])\n"
        "    def respond(self, messages, tools): ...",
        "def make(model): return lambda messages, tools: model\nagent = make(os.environ['MODEL'])",
        "agent = functools.partial(lambda messages, tools, model: model, model=os.environ['MODEL'])",
    ],
)
def test_a_setting_from_the_environment_makes_another_agent(source, monkeypatch):
    def fingerprint_with(model):
        monkeypatch.setenv("MODEL", model)
        sys.modules.pop("configured", None)
        return fingerprint(backchannel.load_agent("configured:agent"), "configured:agent")

    Path("configured.py").write_text(f"import functools, os, types\n{source}")
    assert fingerprint_with("small") == fingerprint_with("small") != fingerprint_with("large")
