"""A dialog that a test steers turn by turn, and goals on the town's own entities."""

import dataclasses
import json

import gymnasium
import numpy as np

import backchannel
from backchannel.data.town import build_town
from backchannel.simulator.opinion import COMPLAINTS

TOWN = build_town().tables
PLAIN_USERS = backchannel.Users(expressiveness=1, noise=0)

HOTEL, RESTAURANT, SIGHT, TRAIN = (TOWN[domain][3] for domain in ("hotel", "restaurant", "attraction", "train"))
STAY = {"day": "monday", "people": "2", "stay": "3"}
HOTEL_BOOKING = {"hotel": {"info": {"name": HOTEL["name"]}, "book": STAY}}
HOTEL_PHONE = {"hotel": {"info": {"name": HOTEL["name"]}, "reqt": ["phone"]}}
CENTRAL_SIGHT = {"attraction": {"info": {"area": "centre"}, "reqt": ["phone"]}}
JOURNEY = {slot: TRAIN[slot] for slot in ("departure", "destination", "leaveAt")} | {"day": "friday"}


class Talk:
    def __init__(self, goal, seed=0, users=PLAIN_USERS, data="town", detector=None):
        self.env = gymnasium.make("backchannel/MultiWOZ-v0", data=str(data), users=users, detector=detector).unwrapped
        self.observation, self.info = self.env.reset(seed=seed, options={"goal": goal})
        self.rewards, self.terminated, self.truncated = [], False, False

    def say(self, *acts):
        return self.act(backchannel.encode_action(acts))

    def act(self, action):
        self.observation, reward, self.terminated, self.truncated, self.info = self.env.step(action)
        self.rewards.append(reward)
        return self

    def finish(self, agent="expert"):
        agent = backchannel.load_agent(agent)
        while not (self.terminated or self.truncated):
            self.act(agent.act(self.observation))
        return self

    @property
    def user(self):
        return self.env.transcript()["turns"][-1]["user_acts"]

    @property
    def informs(self):
        return {slot: value for intent, _, slot, value in self.user if intent == "Inform"}

    @property
    def asks(self):
        return {slot for intent, _, slot, _ in self.user if intent == "Request"}

    @property
    def system(self):
        return {slot: value for _, _, slot, value in self.env.transcript()["turns"][-2]["system_acts"]}

    @property
    def bits(self):
        return {backchannel.FEATURES[index] for index in np.flatnonzero(self.observation)}

    @property
    def complaints(self):
        mask = self.env._slots.dialogs.batch.dialog(0).complaints
        return {name for bit, name in enumerate(COMPLAINTS) if mask >> bit & 1}


def transcript(goal, *turns):
    """Turns are pairs of user acts and system acts; the user then says goodbye."""
    pairs = [*turns, ([("bye", "general", "none", "none")], [])]
    return {"final_goal": goal, "turns": [{"user_acts": user, "system_acts": system} for user, system in pairs]}


def judge(goal, *turns, scoring="strict"):
    return backchannel.score_dialogs([transcript(goal, *turns)], "town", scoring=scoring)[0]


def write_town(folder, **tables):
    """The town as a user's own database, with some tables replaced."""
    town = dataclasses.asdict(build_town())
    (folder / "db").mkdir(parents=True)
    for name, rows in (town["tables"] | {"taxi": {"taxi_types": town["taxi_makes"]}} | tables).items():
        (folder / "db" / f"{name}_db.json").write_text(json.dumps(rows))
    return folder


def write_json_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


OWN_METHODS = """
from backchannel.agents.learners.base import Learner
from backchannel.agents.learners.slu.base import Learner as SluLearner
from backchannel.agents.learners.terms import imitate

class Short(Learner):
    def losses(self, step):
        batch = step.logged()
        return {"liked": imitate(self.policy(batch.observations), batch.actions, batch.feedback)}

class Still(SluLearner):
    def losses(self, step):
        return {"nothing": 0 * sum(parameter.sum() for parameter in self.network.parameters())}

class Grudging:
    needs = ("opinion",)

    def detect(self, exchange):
        return 1.0 - exchange.opinion
"""
"""A researcher's module. Its detector says the opposite of the truth."""
