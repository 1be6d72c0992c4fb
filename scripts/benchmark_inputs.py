"""The files on which benchmark.py times the commands."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pyarrow as pa
import pyarrow.csv

import backchannel

DATA = "multiwoz21-2k"
ID = "backchannel/MultiWOZ-v0"
TESTS = Path(__file__).parents[1] / "tests"
AIRLINE = TESTS / "cases" / "airline"


def write_flights(folder, n_rows):
    """The airline example, with 300 airports and 20 airlines."""
    draw = np.random.default_rng(0)

    def column(texts):
        return pa.array(texts).take(draw.integers(len(texts), size=n_rows))

    airports = [f"Airport {number}" for number in range(300)]
    times = [f"{minutes // 60:02}:{minutes % 60:02}" for minutes in range(0, 24 * 60, 5)]
    columns = {
        "number": [f"F{row}" for row in range(n_rows)],
        "origin": column(airports),
        "destination": column(airports),
        "airline": column([f"Airline {number}" for number in range(20)]),
        "departs": column(times),
        "arrives": column(times),
        "price": column([f"${cents / 100:.2f}" for cents in range(3000, 150_000, 50)]),
        "gate": column([f"G{number}" for number in range(90)]),
    }
    folder.mkdir()
    pyarrow.csv.write_csv(pa.table(columns), folder / "flights.csv")
    (folder / "schema.yaml").write_bytes((AIRLINE / "schema.yaml").read_bytes())
    return folder


def write_spoken_turns(start, path, n_different=500, n_copies=40):
    """Turns as a user's own system would log them: with the user's acts, which `import` must track."""
    env = gymnasium.make(ID, data=DATA).unwrapped
    agent = backchannel.load_agent(start)
    dialogs = []
    for seed in range(n_different):
        observation = env.reset(seed=seed)[0]
        answers = []
        ended = False
        while not ended:
            action = agent.act(observation)
            answers.append(backchannel.decode_action(action))
            observation, _, terminated, truncated, _ = env.step(action)
            ended = terminated or truncated
        dialogs.append(list(zip(env.transcript()["turns"], answers, strict=False)))
    with path.open("w") as file:
        for episode, dialog in enumerate(dialogs * n_copies):
            for turn, acts in dialog:
                row = {"episode": episode, "user_acts": turn["user_acts"], "system_acts": acts, "feedback": 1}
                print(json.dumps(row | {"propensities": dict.fromkeys(acts, 0.7), "sampled": True}), file=file)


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
    write_flights(folder / "flights", 10_000 * scale)
    result = backchannel.evaluate(start, DATA, dialogs=10_000)
    records = (result.model_copy(update={"agent": f"agent {number}"}).model_dump_json() for number in range(10 * scale))
    (folder / "results.jsonl").write_text("\n".join(records), encoding="utf-8")
