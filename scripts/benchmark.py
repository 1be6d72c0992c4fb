"""Speed, beside a yardstick measured in the same run. Needs multiwoz21-2k; run it on an otherwise idle machine.

    python scripts/benchmark.py [simulator] [logging] [training] [slu] [commands]

ConvLab-2 ran 122 turns/s with its rule policy, and 25.5 with a 340-100-100-209 network, on a core where
CartPole-v1 ran 105,000 steps/s. Its rates here are those, scaled by CartPole's rate here.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

import backchannel
from backchannel.agents.demonstrations import load_examples
from backchannel.simulator.batch import SCORINGS

LEARNERS = ("positive", "fixmatch", "banditnet-kl", "banditmatch", "blame")  # one of each loss
DATA = "multiwoz21-2k"
ID = "backchannel/MultiWOZ-v0"
CARTPOLE_THEN = 105_000


def fastest(work, repeats=5):
    """The result, and the seconds of the quickest call. The first call may compile."""
    seconds = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return result, min(seconds)


def command(*arguments):
    """The seconds and the peak megabytes of a whole process."""
    report_peak = "import atexit; atexit.register(lambda: print(*[l for l in open('/proc/self/status') if 'HWM' in l]))"
    code = f"{report_peak}; from backchannel.cli.main import main; main()"
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - started, int(done.stdout.split()[-2]) / 1024


def report(what, figure):
    print(f"| {what} | {figure} |", flush=True)


def report_command(what, *arguments, repeats=1):
    seconds, megabytes = min(command(*arguments) for _ in range(repeats))
    report(what, f"{seconds:.2f} s, {megabytes:,.0f} MB")
    return seconds


def single_rate(env, choose, steps=20_000):
    def play():
        observation, _ = env.reset(seed=0)
        for _ in range(steps):
            observation, _, terminated, truncated, _ = env.step(choose(observation))
            if terminated or truncated:
                observation, _ = env.reset()

    return steps / fastest(play, 3)[1]


def vector_rate(agent, size=512, steps=1000):
    envs = gymnasium.make_vec(ID, size, data=DATA)

    def play():
        observations = envs.reset(seed=0)[0]
        turns = 0
        for _ in range(steps):
            observations, rewards, *_ = envs.step(agent.act(observations))
            turns += np.count_nonzero(rewards)  # a step that only restarts a dialog is no turn
        return turns

    turns, seconds = fastest(play, 3)
    return turns / seconds


def batched_rate(agent, dialogs, **options):
    result, seconds = fastest(lambda: backchannel.evaluate(agent, DATA, dialogs=dialogs, **options), 3)
    return result.mean("turns") * dialogs / seconds


def simulator(start, _):
    yardstick = single_rate(gymnasium.make("CartPole-v1"), lambda observation: int(observation[2] > 0), 100_000)
    rule, network = (rate * yardstick / CARTPOLE_THEN for rate in (122, 25.5))
    report(
        "CartPole-v1, the yardstick",
        f"{yardstick:,.0f} steps/s, so ConvLab-2 would do {rule:.0f} and {network:.0f} turns/s",
    )

    def report_rate(what, rate, peer):
        report(what, f"{rate:,.0f} turns/s, {rate / peer:,.0f}x ConvLab-2")
        return rate

    expert = backchannel.load_agent("expert")
    one = report_rate("`expert`, `evaluate`, one thread", batched_rate(expert, 1_000_000, threads=1), rule)
    two = batched_rate(expert, 1_000_000, threads=2)
    report("The same, two threads", f"{two:,.0f} turns/s, {two / one:.2f}x one")
    turns = backchannel.evaluate(expert, DATA, dialogs=2_000_000).mean("turns") * 2_000_000
    seconds, _ = command("evaluate", "expert", "--data", DATA, "--dialogs", 2_000_000, "--threads", 1)
    report_rate("`backchannel evaluate expert`, 2 million dialogs, one thread, whole process", turns / seconds, rule)
    one = report_rate("A 100-100 network, `evaluate`, one thread", batched_rate(start, 100_000, threads=1), network)
    two = batched_rate(start, 100_000, threads=2)
    report("The same, two threads", f"{two:,.0f} turns/s, {two / one:.2f}x one")
    for scoring in ("convlab2", "gdpl"):
        report_rate(
            f"The same, one thread, `{scoring}` scoring",
            batched_rate(start, 100_000, threads=1, scoring=scoring),
            network,
        )
    report_rate("`expert`, `gym.make_vec` of 512", vector_rate(expert), rule)
    report_rate("`expert`, `gym.make`", single_rate(gymnasium.make(ID, data=DATA), expert.act), rule)
    seconds = fastest(lambda: load_examples(DATA), 3)[1]
    report(
        "Reading and vectorising 1,999 dialogs",
        f"{seconds:.2f} s, {410 * CARTPOLE_THEN / yardstick / seconds:,.0f}x ConvLab-2",
    )
    report_command("`backchannel evaluate expert --dialogs 1000`", "evaluate", "expert", "--data", DATA, repeats=3)
    report_command("The same with the network", "evaluate", start, "--data", DATA, repeats=3)
    report_command("`backchannel --help`", "--help", repeats=5)


def logging(start, folder):
    for threads in (1, 2):
        options = {"dialogs": 100_000, "threads": threads}
        logged = fastest(
            lambda o=options: backchannel.log_dialogs(start, DATA, out=folder / "log", force=True, **o), 2
        )[1]
        evaluated = fastest(lambda o=options: backchannel.evaluate(start, DATA, **o), 2)[1]
        report(
            f"`log_dialogs`, 100,000 dialogs, threads={threads}",
            f"{logged:.2f} s, {logged / evaluated:.2f}x `evaluate`",
        )
    for dialogs in (100_000, 1_000_000):
        arguments = ("log", start, "--data", DATA, "--dialogs", dialogs, "--out", folder / f"{dialogs}", "--force")
        report_command(f"`backchannel log`, {dialogs:,} dialogs", *arguments)
    report("The log of 100,000 dialogs", f"{(folder / '100000').stat().st_size / 2**20:,.0f} MB on disk")
    report_command("`backchannel estimate` on it", "estimate", start, "--log", folder / "100000")


def training(start, folder):
    for dialogs in (100_000, 1_000_000):
        log = folder / f"{dialogs}"
        if not log.exists():
            backchannel.log_dialogs(start, DATA, out=log, dialogs=dialogs)
        arguments = ("train", "--log", log, "--init", start, "--out", folder / "learned", "--force")
        report_command(f"`backchannel train --log`, {dialogs:,} dialogs", *arguments)


def slu(_, folder):
    report_command("`backchannel demo --data snips`", "demo", "--data", "snips", "--out", folder / "snips")
    agent = backchannel.load_agent(folder / "snips" / "after")
    sentences = [utterance.words for utterance in backchannel.load_slu_data("snips").train]
    report(
        "`light`, `tag`, one thread",
        f"{len(sentences) / fastest(lambda: agent.tag(sentences), 1)[1]:,.0f} utterances/s",
    )
    envs = gymnasium.make_vec("backchannel/SLUReplay-v0", 512, data="snips")
    envs.reset(seed=0)
    actions = envs.action_space.sample()
    report("`SLUReplay-v0`, `gym.make_vec` of 512", f"{512 / fastest(lambda: envs.step(actions))[1]:,.0f} steps/s")


def write_inputs(start, folder, scale):
    env = gymnasium.make(ID, data=DATA).unwrapped
    agent = backchannel.load_agent(start)
    with (folder / "transcripts.jsonl").open("w") as file:
        for episode in range(1000 * scale):
            observation = env.reset(seed=None if episode else 0)[0]
            ended = False
            while not ended:
                observation, _, terminated, truncated, _ = env.step(agent.act(observation))
                ended = terminated or truncated
            print(json.dumps(env.transcript()), file=file)
    lines = (f"{utterance.text}\n" for utterance in backchannel.load_slu_data("top").train[: 3000 * scale])
    (folder / "sentences.txt").write_text("".join(lines), encoding="utf-8")
    result = backchannel.evaluate(start, DATA, dialogs=10_000)
    records = (result.model_copy(update={"agent": f"agent {number}"}).model_dump_json() for number in range(10 * scale))
    (folder / "results.jsonl").write_text("\n".join(records), encoding="utf-8")


def commands(start, folder):
    """Each command on a usual input, and on one ten times as large."""
    tagger = folder / "tagger"
    backchannel.train("top", out=tagger, labelled=0.01, settings={"max_steps": 50})
    figures = {}
    for scale in (1, 10):
        own = folder / f"scale{scale}"
        own.mkdir()
        write_inputs(start, own, scale)
        log = own / "log"
        transcripts = own / "transcripts.jsonl"
        out = ("--out", own / "out", "--force")
        lines = {
            "`evaluate`, 100,000 dialogs": ("evaluate", start, "--dialogs", 100_000 * scale, "--threads", 1),
            **{f"`score --scoring {s}`, 1,000 dialogs": ("score", transcripts, "--scoring", s) for s in SCORINGS},
            "`log`, 2,000 dialogs": ("log", start, "--dialogs", 2000 * scale, "--threads", 1, "--out", log),
            "`export --to jsonl`, that log": ("export", log, "--to", "jsonl", "--out", own / "log.jsonl"),
            "`export --to minari`, that log": ("export", log, "--to", "minari", "--out", own / "minari"),
            "`import`, that log": ("import", own / "log.jsonl", "--out", own / "imported"),
            "`estimate`, that log": ("estimate", start, "--log", log),
            **{
                f"`train --learner {name}`, that log": ("train", "--log", log, "--init", start, "--learner", name, *out)
                for name in LEARNERS
            },
            "`predict --file`, 3,000 sentences": ("predict", tagger, "--file", own / "sentences.txt"),
            "`leaderboard`, 10 results": ("leaderboard", own / "results.jsonl", "--out", own / "board"),
            "`human export`, 100 goals": (
                "human",
                "export",
                start,
                "expert",
                "--dialogs",
                100 * scale,
                "--out",
                own / "study",
            ),
        }
        for what, arguments in lines.items():
            figures.setdefault(what, []).append("{:.1f} s, {:,.0f} MB".format(*command(*arguments)))
    for what, (usual, large) in figures.items():
        report(what, f"{usual}; ten times as much: {large}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (simulator, logging, training, slu, commands)}
    with tempfile.TemporaryDirectory() as scratch:
        agent = Path(scratch) / "start"
        command("train", "--data", DATA, "--labelled", 843, "--out", agent)
        print(f"| Workload ({os.cpu_count()} cores) | Measured |\n| --- | --- |")
        for name in sys.argv[1:] or parts:
            parts[name](agent, Path(scratch))
