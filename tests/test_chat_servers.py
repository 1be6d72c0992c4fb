"""`openai/MODEL` against a mock server: its faults, resuming, and keys."""

import json
import socket
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from chat_server import KEY, completion

import backchannel
from backchannel.errors import InputError


@pytest.fixture
def server(model_server):
    return model_server


def error(status, message="Try later", code=None):
    return status, {"error": {"message": message, "code": code}}


def evaluate(agent="openai/mock", **options):
    return backchannel.evaluate(agent, **{"dialogs": 6, "max_turns": 3, **options})


def untimed(result):
    return result.model_dump(exclude={"metrics": {"seconds"}})


def test_settings_and_the_own_prompt_are_sent_and_logged(server):
    Path("prompt.txt").write_text("Be brief.\n")
    agent = 'openai/org/model:8b,temperature=0,stop=["a","b"],reasoning_effort=low,system_prompt=prompt.txt'
    log = backchannel.log_dialogs(agent, out="log.parquet", dialogs=1, max_turns=2)
    request = server.requests[0]
    settings = {name: value for name, value in request.items() if name not in ("messages", "tools")}
    assert settings == {"model": "org/model:8b", "temperature": 0, "stop": ["a", "b"], "reasoning_effort": "low"}
    assert request["messages"][0]["content"].startswith("Be brief.\n\n")
    assert json.loads(log.read()["prompt"][0].as_py()) == request["messages"]
    assert "usage" not in json.dumps(server.requests)
    assert server.authorization == f"Bearer {KEY}"


def test_passing_faults_are_retried_and_leave_no_trace(server):
    expected = evaluate()
    assert expected.mean("tokens") == pytest.approx(100 * len(server.requests) / 6)
    server.requests.clear()
    faults = {1: error(429), 2: error(429), 3: error(500), 4: error(503), 7: "hang up", 9: error(429)}
    server.fault = lambda number, _: faults.get(number)
    assert untimed(evaluate(concurrency=1)) == untimed(expected)


@pytest.mark.parametrize("fault", [error(500), error(400), (200, "<html>"), (200, {"choices": []})])
def test_a_broken_dialog_is_counted_apart_and_alone_is_played_again(server, journals, fault):
    expected = evaluate(concurrency=1)
    n_requests = len(server.requests)
    doomed = server.requests[1]
    server.requests.clear()
    server.fault = lambda _, request: fault if request == doomed else None
    result = evaluate()
    assert (result.broken, sum(result.failures.values())) == (1, 5)
    server.requests[:] = [request for request in server.requests if request != doomed]
    server.fault = lambda *_: None
    assert untimed(evaluate()) == untimed(expected)
    assert len(server.requests) == n_requests
    assert not list(journals.glob("*.jsonl"))


def test_outgrowing_the_context_is_the_agents_failure(server):
    overflow = error(400, "Too long", "context_length_exceeded")
    server.fault = lambda _, request: overflow if len(request["messages"]) > 2 else None
    result = evaluate()
    assert (result.broken, result.failures) == (0, {"context_overflow": 6})


def test_a_malformed_call_that_the_server_refuses_is_the_agents_failure(server):
    call = {"id": "1", "function": {"name": "find_hotel", "arguments": '{"area": '}}
    server.fault = lambda _, request: (
        error(400) if request["messages"][2:] else (200, completion({"tool_calls": [call]}))
    )
    result = evaluate()
    assert (result.broken, result.failures) == (0, {"bad_tool_call": 6})


def test_a_log_that_fails_in_its_detector_resumes_in_the_same_process(server):
    class Faulty:
        needs = ("text",)

        def detect(self, exchange):
            raise KeyboardInterrupt

    options = {"out": "log.parquet", "dialogs": 1, "max_turns": 3}
    with pytest.raises(KeyboardInterrupt) as interruption:  # kept, as a notebook keeps its traceback
        backchannel.log_dialogs("openai/mock", feedback=Faulty(), **options)
    server.requests.clear()
    assert backchannel.log_dialogs("openai/mock", **options).n_turns == 3
    assert (server.requests, interruption.type) == ([], KeyboardInterrupt)


@pytest.mark.parametrize(
    ("fault", "advice", "n_requests"),
    [
        (error(401), "Check OPENAI_API_KEY", 1),
        (error(404, "No such model"), "No such model\nCheck the model's name", 1),
        (error(429, "No credit", "insufficient_quota"), "No credit", 3),
        (error(400, "Unknown setting"), "8 dialogs in a row.*Unknown setting", 8),
    ],
)
def test_a_wrong_setup_stops_the_run(server, fault, advice, n_requests):
    server.fault = lambda *_: fault
    with pytest.raises(InputError, match=advice):
        evaluate(dialogs=1000, concurrency=1)
    assert len(server.requests) == n_requests


def test_an_address_that_doesnt_answer_stops_the_run(server, monkeypatch):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and doesn't listen
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://me:hunter@127.0.0.1:{ours.getsockname()[1]}/v1")
        with pytest.raises(InputError, match="Check OPENAI_BASE_URL") as raised:
            evaluate("openai/mock,retries=0")
    assert "hunter" not in "".join(traceback.format_exception(raised.value))


def test_without_the_client_the_extra_is_named(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    monkeypatch.delitem(sys.modules, "backchannel.agents.chat.server", raising=False)
    with pytest.raises(InputError, match=r"extra \[openai\]"):
        evaluate()


def test_a_killed_log_resumes_and_pays_for_no_reply_twice(server):
    expected = backchannel.log_dialogs("openai/mock", out="whole.parquet", dialogs=6, max_turns=3).read()
    n_requests = len(server.requests)
    server.requests.clear()
    command = "-m backchannel log openai/mock --out log.parquet --dialogs 6 --max-turns 3 --concurrency 1"
    process = subprocess.Popen([sys.executable, *command.split()])
    server.fault = lambda number, _: process.kill() if number == 11 else None
    process.wait()
    assert not Path("log.parquet").exists()
    assert backchannel.log_dialogs("openai/mock", out="log.parquet", dialogs=6, max_turns=3).read() == expected
    assert len(server.requests) == n_requests + 1  # the one that was on its way


@pytest.mark.parametrize(
    "change", [{"agent": "openai/other"}, {"agent": "openai/mock,temperature=1"}, {"seed": 1}, {"resume": False}]
)
def test_another_run_reuses_nothing(server, change):
    server.fault = lambda number, _: error(401) if number == 9 else None
    with pytest.raises(InputError):
        evaluate(concurrency=1)
    result = evaluate(**change)
    assert len(server.requests) - 9 == pytest.approx(result.mean("tokens") * 6 / 100)


def test_a_key_that_the_server_repeats_is_kept_nowhere(server, cli, journals, tmp_path):
    def echo(number, _):
        if number % 7 == 0:
            return error(400, f"Bad header Bearer {KEY}")
        return 200, completion({"role": "assistant", "content": f"Your key is {KEY}."})

    server.fault = echo
    options = ["--dialogs", 4, "--max-turns", 3, "--concurrency", 1]
    printed = [
        cli("evaluate", "openai/mock", "--json", *options),
        cli("log", "openai/mock", "--out", "log.parquet", *options),
        cli("export", "log.parquet", "--to", "jsonl", "--out", "log.jsonl"),
        cli("evaluate", f"openai/mock,user={KEY}"),
    ]
    assert [status for status, _, _ in printed] == [0, 0, 0, 2]
    stored = [path.read_text(encoding="utf-8") for path in (tmp_path / "log.jsonl", *journals.glob("*.jsonl"))]
    assert len(stored) == 3
    assert all("Your key is [hidden]" in text for text in stored)
    assert "Bearer [hidden]" in printed[0][2]
    assert KEY not in repr((printed, stored))


def test_a_placeholder_for_a_key_spoils_no_reply(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "Anything")
    assert "Anything else?" in evaluate().model_dump_json()
