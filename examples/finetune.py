"""Improve a small language model from its users' feedback.

    python examples/finetune.py --out runs/finetune

`start` imitates a few demonstrations, and then talks to users. `feedback` goes on from it, and also imitates those of
its turns that the users liked. `control` does the same with the ratings shuffled. Run the command again to resume.
"""

import argparse
import json
import sys
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

import torch
from datasets import Dataset
from local_agent import BF16, GPU, LocalAgent, Message
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

import backchannel

HERE = Path(__file__).parent
CONCURRENCY = 200
LEARNING_RATE = 2e-4
DEMONSTRATION_EPOCHS = 6
FEEDBACK_BATCH_SIZE = 4
TEMPERATURE = 1.0
"""Of the logged dialogs. A model can learn only what it sometimes tries."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="the folder for models, logs and results")
    parser.add_argument("--data", default=str(HERE / "cafes"), help="a schema folder")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name on the hub, or a folder")
    parser.add_argument("--demonstrations", type=int, default=6, help="the number of the expert's dialogs")
    parser.add_argument("--logged", type=int, default=200, help="the number of dialogs with feedback")
    parser.add_argument("--evaluated", type=int, default=200, help="the number of fresh goals")
    parser.add_argument("--max-turns", type=int, default=8, help="a longer dialog fails")
    parser.add_argument("--seed", type=int, default=0, help="of training, sampling and goals")
    parser.add_argument("--expert-seed", type=int, default=1001, help="of the demonstrations")
    return parser.parse_args()


def main(args: argparse.Namespace) -> None:
    """Each stage writes one file or folder, and is skipped if that is there."""
    out = args.out
    claim_folder(args)
    playing = {"data": args.data, "max_turns": args.max_turns, "concurrency": CONCURRENCY}

    if is_due(shown := out / "expert.parquet"):
        seed = args.expert_seed
        backchannel.log_dialogs("expert", as_chat=True, feedback="oracle", dialogs=200, seed=seed, out=shown, **playing)
    demonstrations = varied_first(liked_dialogs(shown))[: args.demonstrations]

    if is_due(start := out / "start"):
        steps = DEMONSTRATION_EPOCHS * args.demonstrations
        train(args.model, demonstrations, steps, batch_size=1, seed=args.seed, out=start)

    if is_due(log := out / "log.parquet"):
        torch.manual_seed(args.seed)
        backchannel.log_dialogs(LocalAgent(start, TEMPERATURE), dialogs=args.logged, seed=args.seed, out=log, **playing)

    if is_due(shuffled := out / "shuffled.parquet"):
        backchannel.shuffle_feedback(log, out=shuffled, seed=args.seed)

    for name, ratings in (("feedback", log), ("control", shuffled)):
        if is_due(out / name):
            steps = max(args.logged // FEEDBACK_BATCH_SIZE, 1)
            dialogs = demonstrations + liked_dialogs(ratings)
            train(start, dialogs, steps, batch_size=FEEDBACK_BATCH_SIZE, seed=args.seed, out=out / name)

    for name in ("start", "feedback", "control"):
        if is_due(record := out / f"{name}.json"):
            result = backchannel.evaluate(LocalAgent(out / name), dialogs=args.evaluated, seed=args.seed, **playing)
            record.write_text(result.model_copy(update={"agent": name}).model_dump_json(), encoding="utf-8")
        report(backchannel.Result.model_validate_json(record.read_bytes()))


def claim_folder(args: argparse.Namespace) -> None:
    """Stages that were made with other settings must not be taken for this run's."""
    settings = {name: value for name, value in vars(args).items() if name != "out"}
    path = args.out / "settings.json"
    args.out.mkdir(parents=True, exist_ok=True)
    if not any(args.out.iterdir()):
        path.write_text(json.dumps(settings), encoding="utf-8")
    if not path.exists() or json.loads(path.read_bytes()) != settings:
        sys.exit(f"{args.out} holds something other than a run with these settings. Give another --out.")


def is_due(path: Path) -> bool:
    print(f"Keeping {path}" if path.exists() else f"Making {path}", file=sys.stderr)
    return not path.exists()


def liked_dialogs(log: Path) -> list[list[Message]]:
    """Each dialog as one sequence, in which the turns up to the user's last complaint have a weight of 0.

    Users let one bad turn in five pass, but they complain later if the trouble lasts. So only a liked turn that no
    complaint follows is worth imitating.
    """
    exported = log.with_suffix(".kto.jsonl")
    backchannel.export_log(log, to="kto", out=exported, force=True)
    # The export has a row for each rated message.
    rows = [json.loads(line) for line in exported.read_bytes().splitlines()]
    dialogs: dict[int, list[Message]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row["episode"], len(row["prompt"]))):
        dialog = dialogs[row["episode"]]
        dialog += [message | {"weight": 0} for message in row["prompt"][len(dialog) :]]
        dialog += [message | {"weight": 1} for message in row["completion"]]
        if not row["label"]:
            for message in dialog:
                message["weight"] = 0
    return [dialog for dialog in dialogs.values() if dialog[-1]["weight"]]


def varied_first(dialogs: list[list[Message]]) -> list[list[Message]]:
    """One dialog for each pattern of tool calls, longest first, then a second of each, and so on.

    A random few would seldom show a search that finds nothing, or a booking that is refused.
    """
    by_pattern = defaultdict(list)
    for dialog in dialogs:
        calls = [call["function"] for message in dialog for call in message.get("tool_calls", [])]
        by_pattern[tuple((call["name"], *call["arguments"]) for call in calls)].append(dialog)
    groups = [by_pattern[pattern] for pattern in sorted(by_pattern, key=len, reverse=True)]
    return [dialog for one_of_each in zip_longest(*groups) for dialog in one_of_each if dialog]


def train(init: str | Path, dialogs: list[list[Message]], steps: int, batch_size: int, seed: int, out: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(init)
    tokenizer.chat_template = (HERE / "chat_template.jinja").read_text(encoding="utf-8")
    model = AutoModelForCausalLM.from_pretrained(init, dtype=torch.float32)
    # The embeddings are a fifth of the weights, and the job has no new words.
    model.get_input_embeddings().requires_grad_(False)
    partial = out.with_suffix(".partial")
    config = SFTConfig(
        output_dir=str(partial),
        max_steps=steps,
        learning_rate=LEARNING_RATE,
        warmup_steps=steps // 10,
        per_device_train_batch_size=1,  # no padding
        gradient_accumulation_steps=batch_size,
        assistant_only_loss=True,
        gradient_checkpointing=False,
        bf16=BF16,
        use_cpu=not GPU,
        save_strategy="no",
        report_to="none",
        seed=seed,
    )
    dataset = Dataset.from_list([{"messages": dialog} for dialog in dialogs], on_mixed_types="use_json")
    trainer = SFTTrainer(model, config, train_dataset=dataset, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()
    partial.rename(out)


def report(result: backchannel.Result) -> None:
    success = result.metrics["success"]
    failed = round(result.count * (1 - success.mean))
    interval = f"{1 - success.high:.1%} to {1 - success.low:.1%}"
    print(f"{result.agent} fails {failed} of {result.count} goals: {1 - success.mean:.1%} (95% interval {interval})")


if __name__ == "__main__":
    main(parse_arguments())
