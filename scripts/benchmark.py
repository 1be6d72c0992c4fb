"""Speed, beside a yardstick measured in the same run. Needs multiwoz21-2k; run it on an otherwise idle machine.

    python scripts/benchmark.py [simulator] [first_run] [large_logs] [slu] [logs] [commands]
    python scripts/benchmark.py chat
    python scripts/benchmark.py schemas [NAME_OR_FOLDER ...]

ConvLab-2 ran 122 turns/s with its rule policy, and 25.5 with a 340-100-100-209 network, on a core where
CartPole-v1 ran 105,000 steps/s. Its rates here are those, scaled by CartPole's rate here.
"""

import functools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np
from benchmark_inputs import AIRLINE, DATA, ID, TESTS, write_flights, write_inputs, write_spoken_turns
from numba.core import event

import backchannel
from backchannel.agents.demonstrations import load_examples
from backchannel.data.dialog_acts import MAX_DOMAINS, MAX_SLOTS
from backchannel.envs.rollout import Run
from backchannel.simulator.world import load_world
from backchannel.tasks.dialog.evaluation import simulate

LEARNERS = ("banditmatch", "blame")  # the slowest baseline, and ours
CARTPOLE_THEN = 105_000


def fastest(work, repeats=5, clock=time.perf_counter):
    """The result, and the seconds of the quickest call. The first call may compile."""
    seconds = []
    for _ in range(repeats + 1):
        started = clock()
        result = work()
        seconds.append(clock() - started)
    return result, min(seconds)


class Usage(NamedTuple):
    """Of a whole process."""

    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.cpu_seconds:.1f} s of CPU, {self.megabytes:,.0f} MB"


def command(*arguments, **variables):
    report_peak = "import atexit; atexit.register(lambda: print(*[l for l in open('/proc/self/status') if 'HWM' in l]))"
    words = [
        sys.executable,
        "-c",
        f"{report_peak}; from backchannel.cli.main import main; main()",
        *map(str, arguments),
    ]
    before = os.times()
    done = subprocess.run(words, check=True, stdout=subprocess.PIPE, env=os.environ | variables)
    after = os.times()
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return Usage(after.elapsed - before.elapsed, cpu_seconds, int(done.stdout.split()[-2]) / 1024)


def report(what, figure):
    print(f"| {what} | {figure} |", flush=True)


def report_command(what, *arguments, repeats=1, **variables):
    usage = min(command(*arguments, **variables) for _ in range(repeats))
    report(what, f"{usage.seconds:.2f} s, {usage}")


def single_rate(env, choose, steps=20_000, clock=time.perf_counter):
    def play():
        observation, _ = env.reset(seed=0)
        for _ in range(steps):
            observation, _, terminated, truncated, _ = env.step(choose(observation))
            if terminated or truncated:
                observation, _ = env.reset()

    return steps / fastest(play, 3, clock)[1]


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


def report_yardstick(clock=time.perf_counter):
    """CartPole's rate, and ConvLab-2's with its rule policy and with a network."""
    yardstick = single_rate(gymnasium.make("CartPole-v1"), lambda observation: int(observation[2] > 0), 100_000, clock)
    rule, network = (rate * yardstick / CARTPOLE_THEN for rate in (122, 25.5))
    report(
        "CartPole-v1, the yardstick",
        f"{yardstick:,.0f} steps/s, so ConvLab-2 would do {rule:.0f} and {network:.0f} turns/s",
    )
    return yardstick, rule, network


def simulator(start, _):
    yardstick, rule, network = report_yardstick()

    def report_rate(what, rate, peer):
        report(what, f"{rate:,.0f} turns/s, {rate / peer:,.0f}x ConvLab-2")
        return rate

    expert = backchannel.load_agent("expert")
    one = report_rate("`expert`, `evaluate`, one thread", batched_rate(expert, 1_000_000, threads=1), rule)
    two = batched_rate(expert, 1_000_000, threads=2)
    report("The same, two threads", f"{two:,.0f} turns/s, {two / one:.2f}x one, so {2 * one / two - 1:.1%} is serial")
    turns = backchannel.evaluate(expert, DATA, dialogs=2_000_000).mean("turns") * 2_000_000
    seconds = command("evaluate", "expert", "--data", DATA, "--dialogs", 2_000_000, "--threads", 1).seconds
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
    single = report_rate("`expert`, `gym.make`", single_rate(gymnasium.make(ID, data=DATA), expert.act), rule)
    report("The same, beside CartPole", f"{single / yardstick:.2f}x")
    seconds = fastest(lambda: load_examples(DATA), 3)[1]
    report(
        "Reading and vectorising 1,999 dialogs",
        f"{seconds:.2f} s, {410 * CARTPOLE_THEN / yardstick / seconds:,.0f}x ConvLab-2",
    )
    report_command("`backchannel evaluate expert --dialogs 1000`", "evaluate", "expert", "--data", DATA, repeats=3)
    report_command("The same with the network", "evaluate", start, "--data", DATA, repeats=3)
    report_command("`backchannel --help`", "--help", repeats=5)


def measure_schema(data):
    """To be run in a process of its own, so that the memory and the compilations are this schema's alone."""
    expert = backchannel.load_agent("expert")

    def play(dialogs):
        [result] = simulate(expert, Run(world, dialogs, 0), ["strict"])
        return result

    with event.install_recorder("numba:compile") as compilations:
        world, load_seconds = fastest(lambda: load_world(data), 0, time.process_time)
        seconds = fastest(lambda: play(5000), 1, time.process_time)[1]
        dialogs = int(5000 * 0.5 / seconds)  # for about half a second
        result, seconds = fastest(lambda: play(dialogs), 2, time.process_time)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "HWM" in line)
    figures = (
        f"{len(world.vocabulary.acts):,} acts; {result.mean('success'):.1%} success; loads in {load_seconds:.2f} s; "
        f"{int(peak.split()[1]) / 1024:,.0f} MB; {len(compilations.buffer) // 2} compilations"
    )
    return result.mean("turns") * dialogs / seconds, figures


def schemas(named, folder):
    """`expert` on one thread, in CPU time. Only the town has been played before, so nothing else may compile."""
    sys.path.append(str(TESTS))
    from random_schemas import write_random_schema

    command("evaluate", "expert", "--data", "town", "--dialogs", 10)
    rule = report_yardstick(time.process_time)[1]
    workloads = {f"`{data}`": data for data in named} or {"The airline example": AIRLINE}
    at_limits = write_random_schema(folder / "limits", 0, MAX_DOMAINS, MAX_SLOTS)
    workloads[f"A random schema, {MAX_DOMAINS} domains of {MAX_SLOTS} slots"] = at_limits
    workloads["The airline example with a million flights"] = write_flights(folder / "million", 1_000_000)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for what, data in workloads.items():
            rate, figures = pool.submit(measure_schema, data).result()
            report(what, f"{rate:,.0f} turns/s, {rate / rule:,.0f}x ConvLab-2; {figures}")


def chat(dialogs=3000):
    """Through `gymnasium.make`, in CPU time. A turn ends when the user answers, so it includes its tool calls."""
    sys.path.append(str(TESTS))
    from chat_agents import Plain, Polished

    def play(env, make_agent, seed):
        turns = 0
        for number in range(dialogs):
            messages, info = env.reset(seed=None if number else seed)
            agent = make_agent(env.unwrapped.episode)
            ended = False
            while not ended:
                messages, _, terminated, truncated, info = env.step(agent.respond(messages, info["tools"]))
                ended = terminated or truncated
            turns += len(env.unwrapped.episode.turns)
        return turns

    rule = report_yardstick(time.process_time)[1]
    for style, what in ((Plain, "short sentences"), (Polished, "Markdown lists of four entities with all their facts")):
        rates = []
        for seed in range(2):
            env = gymnasium.make("backchannel/Chat-v0", data=DATA)  # a new one, which has read nothing yet
            turns, seconds = fastest(functools.partial(play, env, style, seed), 0, time.process_time)
            rates.append(turns / seconds)
        report(
            f"`Chat-v0`, a scripted agent, {what}", f"{max(rates):,.0f} turns/s, {max(rates) / rule:,.0f}x ConvLab-2"
        )


def first_run(_, folder):
    report_command("`backchannel demo`, with nothing compiled", "demo", NUMBA_CACHE_DIR=str(folder / "compiled"))
    report_command("The same again", "demo", NUMBA_CACHE_DIR=str(folder / "compiled"))


def large_logs(start, folder):
    for dialogs in (100_000, 1_000_000):
        log = folder / f"{dialogs}.parquet"
        usage = command("log", start, "--data", DATA, "--dialogs", dialogs, "--threads", 1, "--out", log)
        report(f"`log`, {dialogs:,} dialogs", f"{usage}, {log.stat().st_size / 2**20:,.0f} MB on disk")
        report("`estimate` on it", command("estimate", start, "--log", log))
        report("`train --log` on it", command("train", "--log", log, "--init", start, "--out", log.with_suffix("")))


def slu(_, folder):
    sentences = [utterance.words for utterance in backchannel.load_slu_data("snips").train[:3000]]
    for encoder in ("frozen", "light"):
        options = {"labelled": 0.05, "encoder": encoder, "settings": {"max_steps": 20}, "threads": 1}
        agent = backchannel.train("snips", out=folder / encoder, **options)
        seconds = fastest(functools.partial(agent.tag, sentences), 0, time.process_time)[1]
        report(f"`tag`, with the encoder `{encoder}`", f"{len(sentences) / seconds:,.0f} utterances/s of CPU")
    envs = gymnasium.make_vec("backchannel/SLUReplay-v0", 512, data="snips")
    envs.reset(seed=0)
    actions = envs.action_space.sample()
    report("`SLUReplay-v0`, `gym.make_vec` of 512", f"{512 / fastest(lambda: envs.step(actions))[1]:,.0f} steps/s")


def logs(start, folder):
    """`import` beside `log`, in CPU time on one thread, and the memory of `report`."""
    log = folder / "own.parquet"
    out = ("--out", folder / "imported.parquet", "--force")
    arguments = ("log", start, "--data", DATA, "--dialogs", 20_000, "--threads", 1, "--out", log, "--force")
    logged = min(command(*arguments).cpu_seconds for _ in range(2))
    report("`backchannel log`, 20,000 dialogs", f"{logged:.1f} s of CPU")
    backchannel.export_log(log, to="jsonl", out=folder / "export.jsonl")
    write_spoken_turns(start, folder / "spoken.jsonl")
    for what, name in (("their export", "export.jsonl"), ("20,000 dialogs to be tracked", "spoken.jsonl")):
        seconds = min(command("import", folder / name, "--data", DATA, *out).cpu_seconds for _ in range(2))
        megabytes = (folder / name).stat().st_size / 2**20
        report(f"`import` of {what}, {megabytes:,.0f} MB", f"{seconds:.1f} s of CPU, {seconds / logged:.1f}x `log`")

    tagger = folder / "reporter"
    backchannel.train("top", out=tagger, labelled=0.01, encoder="light")
    usual, large = (
        backchannel.log_replay(tagger, out=folder / f"replay{samples}.parquet", samples=samples) for samples in (1, 10)
    )
    for what, options in (("", ()), (" --agent --out", ("--agent", tagger, "--out", folder / "report", "--force"))):
        small, big = (command("report", replay.path, *options).megabytes for replay in (usual, large))
        report(
            f"`report{what}`, {usual.n_turns:,} answers on TOP",
            f"{small:,.0f} MB; ten times as many: {big:,.0f} MB, {big / small:.1f}x",
        )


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
        chats = own / "chats"
        as_chat = ("--as-chat", "--data", DATA, "--dialogs", 500 * scale)
        out = ("--out", own / "out", "--force")
        lines = {
            "`evaluate`, 100,000 dialogs": ("evaluate", start, "--dialogs", 100_000 * scale, "--threads", 1),
            "`score`, 1,000 dialogs": ("score", transcripts),
            "`log`, 2,000 dialogs": ("log", start, "--dialogs", 2000 * scale, "--threads", 1, "--out", log),
            "`export --to jsonl`, that log": ("export", log, "--to", "jsonl", "--out", own / "log.jsonl"),
            "`export --to minari`, that log": ("export", log, "--to", "minari", "--out", own / "minari"),
            "`import`, that log": ("import", own / "log.jsonl", "--out", own / "imported"),
            "`estimate`, that log": ("estimate", start, "--log", log),
            **{
                f"`train --learner {name}`, that log": ("train", "--log", log, "--init", start, "--learner", name, *out)
                for name in LEARNERS
            },
            "`evaluate expert --as-chat`, 500 dialogs": ("evaluate", "expert", *as_chat),
            "`log expert --as-chat`, 500 dialogs": ("log", "expert", *as_chat, "--out", chats),
            "`export --to kto`, that log": ("export", chats, "--to", "kto", "--out", own / "kto.jsonl"),
            "`export --to jsonl`, that chat log": ("export", chats, "--to", "jsonl", "--out", own / "chats.jsonl"),
            "`import`, those chats": ("import", own / "chats.jsonl", "--out", own / "imported-chats"),
            "`detect`, those chats": ("detect", own / "chats.jsonl"),
            "`schema init`, 10,000 rows": ("schema", "init", own / "flights/flights.csv", "--out", own / "schema"),
            "`schema check`, 10,000 rows": ("schema", "check", own / "flights"),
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
            figures.setdefault(what, []).append(command(*arguments))
    for what, (usual, large) in figures.items():
        report(what, f"{usual}; ten times as much: {large}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (simulator, first_run, large_logs, slu, logs, commands)}
    with tempfile.TemporaryDirectory() as scratch:
        print(f"| Workload ({os.cpu_count()} cores) | Measured |\n| --- | --- |")
        if sys.argv[1:2] == ["schemas"]:
            schemas(sys.argv[2:], Path(scratch))
        elif sys.argv[1:] == ["chat"]:
            chat()
        else:
            agent = Path(scratch) / "start"
            command("train", "--data", DATA, "--labelled", 843, "--out", agent)
            for name in sys.argv[1:] or parts:
                parts[name](agent, Path(scratch))
