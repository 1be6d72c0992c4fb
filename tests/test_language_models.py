"""The real things that chat agents meet: TRL's trainers, a model server, and the manual's fine-tuning script."""

import importlib
import socket
import subprocess
import sys
import time
from operator import itemgetter
from pathlib import Path

import pytest
import torch
from datasets import load_dataset
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig
from trl import KTOConfig, KTOTrainer, SFTConfig, SFTTrainer
from trl.chat_template_utils import qwen2_5_chat_template

import backchannel

EXAMPLES = Path(__file__).parents[1] / "examples"
CAFES = str(EXAMPLES / "cafes")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TWO_STEPS = {
    "max_steps": 2,
    "per_device_train_batch_size": 2,
    "learning_rate": 0.01,
    "max_length": None,
    "use_cpu": True,
    "bf16": False,
    "save_strategy": "no",
    "report_to": "none",
}


@pytest.fixture(scope="module")
def smollm():
    try:
        return snapshot_download(MODEL, allow_patterns=["*.json", "merges.txt", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"needs {MODEL}: {error}")


@pytest.fixture(scope="module")
def chat_log(tmp_path_factory):
    """Of the expert, with false alarms so that some turns are disliked."""
    out = tmp_path_factory.mktemp("logs") / "log.parquet"
    noise = backchannel.Noise(false_alarms=0.3)
    return backchannel.log_dialogs("expert", CAFES, as_chat=True, dialogs=15, noise=noise, out=out)


@pytest.fixture(scope="module")
def tiny_model(smollm, chat_log, tmp_path_factory):
    """Random weights, a small vocabulary, and Qwen's chat template, as SmolLM2's own leaves out tools and calls."""
    folder = tmp_path_factory.mktemp("tiny")
    backchannel.export_log(chat_log, to="sft", out=folder / "text.jsonl")
    text = (folder / "text.jsonl").read_text(encoding="utf-8")
    tokenizer = AutoTokenizer.from_pretrained(smollm).train_new_from_iterator([text], vocab_size=800)
    tokenizer.chat_template = qwen2_5_chat_template
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(tokenizer), num_key_value_heads=1, initializer_range=0.5, **sizes)
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)


def exported(log, to, folder):
    backchannel.export_log(log, to=to, out=folder / "rows.jsonl")
    return load_dataset("json", data_files=str(folder / "rows.jsonl"), split="train", cache_dir=str(folder))


def assert_trains(trainer):
    before = trainer.model.lm_head.weight.detach().clone()
    assert 0 < trainer.train().training_loss < 100
    assert not torch.equal(before, trainer.model.lm_head.weight)


def test_sft_trainer_learns_the_calls_and_replies_of_an_export(chat_log, tiny_model, tmp_path):
    config = SFTConfig(str(tmp_path), **TWO_STEPS)
    trainer = SFTTrainer(tiny_model, config, train_dataset=exported(chat_log, "sft", tmp_path))
    decode = trainer.processing_class.decode
    read = [decode(row["input_ids"]) for row in trainer.train_dataset]
    taught = "".join(decode([token for token in row["labels"] if token >= 0]) for row in trainer.train_dataset)
    assert all('{"name": "book_cafe", "description"' in text for text in read)
    assert any("<tool_response>" in text for text in read)
    assert '{"name": "find_cafe", "arguments": {"' in taught
    assert "<tool_response>" not in taught
    assert "null" not in taught
    assert_trains(trainer)


def test_kto_trainer_learns_from_both_labels_of_an_export(chat_log, tiny_model, tmp_path):
    config = KTOConfig(str(tmp_path), **TWO_STEPS)
    trainer = KTOTrainer(tiny_model, args=config, train_dataset=exported(chat_log, "kto", tmp_path))
    decode = trainer.processing_class.decode
    rows = list(trainer.train_dataset)
    assert {row["label"] for row in rows} == {True, False}
    assert all('{"name": "book_cafe", "description"' in decode(row["prompt_ids"]) for row in rows)
    assert any('{"name": "find_cafe", "arguments": {"' in decode(row["completion_ids"]) for row in rows)
    assert_trains(trainer)


@pytest.fixture
def server(smollm, monkeypatch, tmp_path):
    """`transformers serve`, with SmolLM2."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, "--host", host, "--port", str(port)]
    output = tmp_path / "server.txt"
    with output.open("w") as file:
        process = subprocess.Popen([*command, "--dtype", "float32"], stdout=file, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + 300
        while "Uvicorn running" not in output.read_text():
            assert process.poll() is None and time.monotonic() < deadline, output.read_text()
            time.sleep(0.2)
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://{host}:{port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-never-stored")
        yield
    finally:
        process.kill()
        process.wait()


def test_a_served_model_is_evaluated_and_logged(server, cli, tmp_path):
    agent = f"openai/{MODEL},temperature=0,max_tokens=6"
    options = ("--data", CAFES, "--dialogs", 2, "--max-turns", 2)
    status, output, errors = cli("evaluate", agent, *options, "--json")
    assert status == 0, errors
    result = backchannel.Result.model_validate_json(output)
    assert (result.count, result.broken) == (2, 0)
    assert result.mean("success") == 0
    assert "agent_error" not in result.failures
    assert result.mean("tokens") > 100

    status, _, errors = cli("log", agent, *options, "--out", tmp_path / "log.parquet")
    assert status == 0, errors
    rows = exported(tmp_path / "log.parquet", "kto", tmp_path)
    assert set(rows["episode"]) == {0, 1}
    assert all(row["completion"][0]["content"] for row in rows)
    assert False in rows["label"]
    assert "sk-never-stored" not in output + backchannel.Log(tmp_path / "log.parquet").manifest.model_dump_json()


@pytest.fixture
def finetune(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr("local_agent.BF16", False)
    return importlib.import_module("finetune")


def test_the_script_runs_from_end_to_end_and_resumes(finetune, tiny_model, tmp_path, monkeypatch, capsys):
    def run(logged):
        sizes = ["--demonstrations", "2", "--logged", str(logged), "--evaluated", "3", "--max-turns", "2"]
        monkeypatch.setattr(sys, "argv", ["finetune.py", "--out", str(tmp_path), "--model", tiny_model, *sizes])
        finetune.main(finetune.parse_arguments())
        return capsys.readouterr()

    monkeypatch.setattr("local_agent.MAX_REPLY_TOKENS", 4)
    output = run(logged=12).out
    assert all(f"{name} fails 3 of 3 goals" in output for name in ("start", "feedback", "control"))
    weights = {path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}
    assert len(weights) == 3

    (tmp_path / "control.json").unlink()
    made = [line for line in run(logged=12).err.splitlines() if line.startswith("Making")]
    assert made == [f"Making {tmp_path / 'control.json'}"]
    with pytest.raises(SystemExit, match="another --out"):
        run(logged=13)


def test_the_script_trains_only_on_what_follows_the_last_complaint(finetune, tiny_model, chat_log, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    tokenizer.chat_template = (EXAMPLES / "chat_template.jinja").read_text(encoding="utf-8")
    taught = []
    for dialog in finetune.liked_dialogs(Path(chat_log.path)):
        encoded = tokenizer.apply_chat_template(dialog, return_dict=True, return_assistant_tokens_mask=True)
        tokens = torch.tensor(encoded["input_ids"])[torch.tensor(encoded["assistant_masks"]).bool()]
        taught += [line.strip() for line in tokenizer.decode(tokens).split(tokenizer.eos_token)[:-1]]
    rows = exported(chat_log, "kto", tmp_path)
    last_complaint = {row["episode"]: row["turn"] for row in sorted(rows, key=itemgetter("turn")) if not row["label"]}
    liked = [row["completion"][0] for row in rows if row["turn"] > last_complaint.get(row["episode"], -1)]
    assert 0 < len(taught) == len(liked) < sum(rows["label"])
    assert {message["content"] for message in liked if message["content"]} <= set(taught)


def test_the_scripts_agent_says_what_generate_says_despite_its_batches_and_cache(finetune, tiny_model, monkeypatch):
    monkeypatch.setattr("local_agent.MAX_REPLY_TOKENS", 12)
    agent = finetune.LocalAgent(tiny_model)

    def generated(messages, stop):
        prompt = agent.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
        tokens = torch.tensor([prompt], device=agent.model.device)
        return agent.model.generate(tokens, max_new_tokens=12, eos_token_id=stop)[0, len(prompt) :].tolist()

    texts = ("I want a cafe in the north that serves Thai food.", "Hi", "What is the phone number?")
    conversations = [[{"role": "user", "content": text}] for text in texts]
    # Random weights seldom end a line, so let a token that one of the replies holds end it.
    agent.stop_token = generated(conversations[1], stop=agent.stop_token)[3]
    for _ in range(2):
        replies = agent.respond_batch(conversations, [])
        expected = [generated(messages, agent.stop_token) for messages in conversations]
        lines = agent.tokenizer.batch_decode(expected, skip_special_tokens=True)
        assert [reply["content"] for reply in replies] == [line.strip() for line in lines]
        for messages, reply in zip(conversations, replies, strict=True):
            messages += [reply, {"role": "user", "content": "Book it."}]
