import gzip
import json
import os
import shutil
import sys
import uuid

import pytest
from chat_server import KEY, MockServer

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves run on every core

import backchannel
from backchannel.data.catalog import data_folder, locate
from backchannel.errors import InputError


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("BACKCHANNEL_FORBID_SKIPS") and "Optional:" not in report.longrepr[-1]:
        report.outcome, report.longrepr = "failed", f"Skipping is forbidden here: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def _forget_users_modules(tmp_path_factory):
    """Several tests write a module of the same name, each in its own working folder."""
    known = set(sys.modules)
    yield
    folder = str(tmp_path_factory.getbasetemp())
    sys.path[:] = [entry for entry in sys.path if not entry.startswith(folder)]
    for name in set(sys.modules) - known:
        spec = getattr(sys.modules.get(name), "__spec__", None)
        if spec is not None and str(spec.origin).startswith(folder):
            del sys.modules[name]


def _require(name):
    try:
        locate(name)
    except InputError as error:
        pytest.skip(str(error))
    return name


@pytest.fixture(scope="session")
def public_data():
    return _require


@pytest.fixture(autouse=True)
def journals(tmp_path_factory, monkeypatch):
    """Where unfinished chat runs are kept, so that no test resumes another's."""
    folder = tmp_path_factory.getbasetemp() / f"journals-{uuid.uuid4().hex}"
    monkeypatch.setenv("BACKCHANNEL_JOURNALS", str(folder))
    return folder


@pytest.fixture
def model_server(monkeypatch, tmp_path):
    """A mock model server that `openai/MODEL` reaches, and an empty working folder."""
    pytest.importorskip("openai")
    mock = MockServer()
    monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.chdir(tmp_path)
    yield mock
    mock.shutdown()
    mock.server_close()


@pytest.fixture
def page():
    """A page of headless Chromium, which fails the test if it meets a script error or asks the network."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        opened = browser.new_page()
        faults = []
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        yield opened
    assert not faults


@pytest.fixture(scope="session")
def multiwoz():
    return _require("multiwoz21-2k")


@pytest.fixture(scope="session")
def uss():
    return _require("uss")


@pytest.fixture(scope="session")
def beside_data():
    """A file of recordings or samples, which lie beside the data folder where they are to be had."""

    def find(name):
        path = data_folder().parent / name
        if not path.exists():
            pytest.skip(f"needs {path}")
        return path

    return find


@pytest.fixture(scope="session")
def recorded(multiwoz, beside_data):
    def read(name):
        with gzip.open(beside_data(f"reference/convlab2/{name}.jsonl.gz")) as file:
            return [json.loads(line) for line in file]

    return read


@pytest.fixture(scope="session")
def text_detector():
    try:
        return backchannel.load_detector("text")
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    """The folder of an agent that imitates the town's demonstrator."""
    folder = tmp_path_factory.mktemp("agents") / "start"
    backchannel.train("town", out=folder, labelled=843, settings={"epochs": 20}, threads=1)
    return folder


@pytest.fixture(scope="session")
def log(start, tmp_path_factory):
    out = tmp_path_factory.mktemp("logs") / "log.parquet"
    return backchannel.log_dialogs(start, out=out, dialogs=300, noise=backchannel.Noise(missing=0.1))


@pytest.fixture(scope="session")
def large_log(start, tmp_path_factory):
    return backchannel.log_dialogs(start, out=tmp_path_factory.mktemp("logs") / "large.parquet", dialogs=20_000)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its exit status, output and errors."""
    from backchannel.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run
