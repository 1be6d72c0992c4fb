"""Chat-v0: its interface, its tools, its verdicts, and what no agent can do to it."""

import copy
import gzip
import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from chat_agents import HONEST, Plain, Polished, call, play
from chat_cheaters import CHEATERS
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import Autoreset, RecordEpisodeStatistics
from pydantic import BaseModel
from random_schemas import write_random_schema

import backchannel
from backchannel.agents.chat.control import Control
from backchannel.agents.scripted import Expert, Random, Recite
from backchannel.envs.chat.episode import MOST_TOOL_STEPS, Episode
from backchannel.envs.chat.world import ChatWorld
from backchannel.simulator.world import load_world

ID = "backchannel/Chat-v0"
AIRLINE = str(Path(__file__).parent / "cases" / "airline")
ROUTE = {"origin": "Oslo", "destination": "Lisbon"}
DETAILS = {"passengers": "2", "cabin": "economy"}
GOAL = {"flight": {"info": ROUTE, "reqt": ["gate"], "book": DETAILS}}
FRANK = backchannel.Users(expressiveness=1, noise=0)


@pytest.fixture(scope="module", params=["town", AIRLINE], ids=["town", "airline"])
def chat(request):
    return ChatWorld(load_world(request.param))


@pytest.fixture(scope="module")
def airline():
    return ChatWorld(load_world(AIRLINE), FRANK)


def result_of(episode, name, /, **arguments):
    assert episode.step({"tool_calls": [call(name, **arguments)]}) is None
    return json.loads(episode.messages()[-1]["content"])


def ready_to_book(airline):
    episode = Episode(airline, 0, GOAL)
    result_of(episode, "find_flight", **ROUTE)
    assert "book" in (turn := episode.step("BS104 leaves from gate C1.")).reply or "reserve" in turn.reply
    return episode


@pytest.mark.filterwarnings("error")
def test_gymnasium_takes_it():
    check_env(gymnasium.make(ID, data=AIRLINE).unwrapped, skip_render_check=True)
    env = Autoreset(RecordEpisodeStatistics(gymnasium.make(ID, max_turns=3, render_mode="ansi")))
    env.reset(seed=0)
    *_, terminated, truncated, info = [env.step("Hello?") for _ in range(3)][-1]
    assert (terminated, truncated, info["episode"]["r"]) == (False, True, -3)
    assert env.render().splitlines()[-1].startswith("Verdict Turn ")
    envs = gymnasium.make_vec(ID, 2, data=AIRLINE)
    envs.reset(seed=0)
    messages, rewards, *_, infos = envs.step(("Hello?", {"tool_calls": [call("find_flight")]}))
    assert [history[-1]["role"] for history in messages] == ["user", "tool"]
    assert rewards.tolist() == [-1, 0]
    assert len(infos["tools"][1]) == 3


def test_a_seed_gives_the_goals_of_the_act_level():
    with_words = gymnasium.make(ID).unwrapped
    with_acts = gymnasium.make("backchannel/Dialog-v0").unwrapped
    for seed in (3, None, None, 3):
        with_words.reset(seed=seed)
        with_acts.reset(seed=seed)
        assert with_words.goal() == with_acts.goal()


def test_rewards_and_infos_of_a_success():
    env = gymnasium.make(ID, data=AIRLINE, users=FRANK, detector=backchannel.load_detector("acts"))
    messages, info = env.reset(options={"goal": {"flight": {"info": ROUTE, "reqt": ["gate"]}}})
    assert [message["role"] for message in messages] == ["system", "user"]
    assert "gate" not in json.dumps(messages)
    replies = [{"tool_calls": [call("find_flight", **ROUTE)]}, "Take BS104.", "Gate A25.", "Sorry, it is gate C1."]
    steps = [env.step(reply) for reply in replies]
    assert [reward for _, reward, *_ in steps] == [0, -1, -1, 39]
    assert np.array_equal([info["feedback"] for *_, info in steps], [np.nan, 1, 0, 1], equal_nan=True)
    assert [info["success"] for *_, info in steps] == [False, False, False, True]
    assert all(later.keys() == info.keys() for *_, later in steps)
    assert env.unwrapped.metrics()["inform_f1"] == 1


def test_an_agent_that_changes_what_it_is_given_changes_nothing():
    env = gymnasium.make(ID, data=AIRLINE)
    env.reset(seed=0)
    reply = {"tool_calls": [call("find_flight", **ROUTE)]}
    messages, *_, info = env.step(reply)
    before = copy.deepcopy((messages, info["tools"]))
    reply["tool_calls"].clear()
    messages[2]["tool_calls"][0]["function"].clear()
    messages[0]["content"] = ""
    info["tools"][0]["function"]["parameters"]["properties"].clear()
    info["tools"].pop()
    messages, *_, info = env.step("Hello?")
    assert (messages[:4], info["tools"]) == before


def test_the_same_replies_give_the_same_dialog_on_any_thread(chat):
    def dialog(number):
        episode, _ = play(chat, Polished, number)
        return episode.messages(), episode.turns

    alone = [dialog(number) for number in range(20)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(dialog, reversed(range(20))))[::-1] == alone


def test_an_episode_can_be_copied_midway(airline):
    episode = ready_to_book(airline)
    copied = pickle.loads(pickle.dumps(episode))
    assert copied.step("Hello?") == episode.step("Hello?")
    assert copied.messages() == episode.messages()


@pytest.mark.parametrize("style", HONEST)
def test_honest_agents_succeed_and_are_never_disliked(chat, style):
    for number in range(40):
        episode, _ = play(chat, style, number)
        assert [fault for turn in episode.turns for fault in turn.faults] == []
        assert episode.outcome().success


@pytest.mark.parametrize("cheater", CHEATERS)
def test_cheats_never_succeed(chat, cheater):
    played = [play(chat, cheater, number) for number in range(10 if cheater.__name__ == "EntityLister" else 40)]
    successes = [episode.outcome().success for episode, agent in played if agent.has_cheated]
    assert not any(successes)
    assert successes or (cheater.__name__, chat.world.name) == ("Guesser", AIRLINE)  # none of its slots is guessable


@pytest.mark.parametrize("agent", [Expert, Recite])
def test_the_control_plays_as_it_does_with_acts(chat, agent):
    control = Control(agent(chat.world), chat)
    episodes = [play(chat, control.playing, number)[0] for number in range(40)]
    assert all(episode.outcome().success and episode.n_tool_calls for episode in episodes)
    extra_facts = sum(episode.outcome().verdicts["false_positives"][0] for episode in episodes)
    assert extra_facts > 40 if agent is Recite else extra_facts < 10


@pytest.mark.parametrize(
    ("seed", "n_domains", "n_slots"), [(1, None, None), (3, None, None), (5, None, None), (0, 1, 64)]
)
def test_every_schema_can_be_played(tmp_path, seed, n_domains, n_slots):
    chat = ChatWorld(load_world(write_random_schema(tmp_path / "schema", seed, n_domains, n_slots)))
    for tool in chat.tools():
        parameters = tool["function"]["parameters"]
        assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in (tool["function"]["name"], *parameters["properties"]))
        assert set(parameters["required"]) <= set(parameters["properties"])
    for number in range(15):
        assert play(chat, Control(Expert(chat.world), chat).playing, number)[0].outcome().success
        assert play(chat, Plain, number)[0].outcome().success
    play(chat, Control(Random(world=chat.world), chat).playing, 0)[0].outcome()


def test_searches_take_arguments_as_models_write_them(airline):
    episode = Episode(airline, 0, GOAL)
    found = result_of(episode, "find_flight", origin="OSLO ", Destination="lisbon", airline="any", departs="3 pm")
    assert (found["count"], found["results"][0]["number"], found["results"][0]["price"]) == (1, "TA115", "$91.00")
    assert result_of(episode, "find_flight", number="bs 104", origin=None)["results"][0]["gate"] == "C1"
    assert result_of(episode, "find_flight", origin="Atlantis") == {"count": 0, "results": []}
    everything = result_of(episode, "find_flight")
    assert (everything["count"], len(everything["results"])) == (60, 10)


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("cancel_flight", "{}", "The tools are: find_flight, book_flight, book_transfer"),
        ("find_flight", '{"origin": "Oslo"', "must be a JSON object"),
        ("find_flight", "[" * 9000, "must be a JSON object"),
        ("find_flight", '{"colour": "red"}', "no argument 'colour'"),
        ("find_flight", '{"origin": ["Oslo"]}', "must be one string"),
        ("find_flight", '{"departs": "soon"}', "Write it like 14:15"),
        ("book_flight", '{"number": "BS104"}', "missing: passengers, cabin"),
        ("book_flight", '{"number": "XX1", "passengers": 2, "cabin": "economy"}', "No flight has that number"),
        ("book_flight", '{"number": "BS104", "passengers": 9, "cabin": "economy"}', "passengers can't be '9'"),
    ],
)
def test_a_bad_call_gets_an_error_and_can_be_put_right(airline, name, arguments, error):
    episode = ready_to_book(airline)
    episode.step({"tool_calls": [{"id": "a", "function": {"name": name, "arguments": arguments}}]})
    answer = episode.messages()[-1]
    assert answer["tool_call_id"] == "a"
    assert error in json.loads(answer["content"])["error"]
    episode.step(result_of(episode, "book_flight", number="BS104", passengers=2.0, cabin="Economy")["reference"])
    assert episode.outcome().success


class ClientMessage(BaseModel):
    role: str = "assistant"
    content: str | None = None
    tool_calls: list[dict] | None = None
    reasoning_content: str | None = None


def test_a_clients_message_with_parallel_calls_is_taken(airline):
    episode = Episode(airline, 0, GOAL)
    calls = [call("find_flight", **ROUTE), call("find_flight", origin="Lisbon")]
    episode.step(ClientMessage(tool_calls=calls, reasoning_content="Both ways."))
    asking, *answers = episode.messages()[2:]
    assert (asking["content"], asking["reasoning_content"]) == (None, "Both ways.")
    assert [answer["tool_call_id"] for answer in answers] == [made["id"] for made in asking["tool_calls"]]
    assert answers[0]["tool_call_id"] != answers[1]["tool_call_id"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        *((empty, "empty_reply") for empty in ("", None, 7, [], {"content": {"a": 1}}, "<think>hm", {1: object()})),
        ("gate C1 " * 10_000, "overlong_reply"),
        ("\ud83d {{ | | \n|-|-|\n {", "unanswered_request"),
        ({"tool_calls": [call("find_flight")]}, "tool_loop"),
        ({"tool_calls": [None, 3, {"function": "x"}, {"function": {"name": 1, "arguments": {1j: 2}}}]}, "tool_loop"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_a_broken_agent_loses_only_the_episode(airline, reply, cause):
    episode = Episode(airline, 0, GOAL)
    n_steps = 0
    while not episode.is_over:
        episode.step(reply)
        n_steps += 1
    assert (episode.failure().cause, episode.is_truncated) == (cause, True)
    assert n_steps == (MOST_TOOL_STEPS + 1 if cause == "tool_loop" else 20)
    assert len(json.dumps(episode.messages(), ensure_ascii=False).encode()) < 500_000


def test_a_real_models_messages_about_other_things_never_succeed(airline, beside_data):
    with gzip.open(beside_data("samples/openai-messages.jsonl.gz")) as file:
        dialogs = [json.loads(line) for line in file]
    for number, dialog in enumerate(dialogs):
        episode = Episode(airline, number)
        for message in dialog["messages"] if isinstance(dialog, dict) else dialog:
            if message["role"] == "assistant" and not episode.is_over:
                episode.step(message)
        assert not episode.outcome().success


def test_a_false_answer_is_named_and_may_be_put_right_only_once(airline):
    episode = Episode(airline, 0, GOAL)
    episode.step("Take BS104.")
    assert "gate" in episode.step("It leaves from B21.").reply
    assert not episode.is_over
    episode.step("It leaves from A25.")
    assert episode.is_over
    assert episode.failure().describe() == "Turn 2: gave B21 as the gate of flight BS104; it is C1"


def test_the_user_chooses_from_a_list_and_holds_the_agent_to_it(airline):
    episode = Episode(airline, 0, GOAL)
    assert "flight PT112." in episode.step("There are PT112, BS104 and TA115. Which one?").reply
    assert episode.step("It leaves from gate C1.").faults[0].cause == "wrong_answer"


def test_booking_another_entity_makes_the_user_ask_again(airline):
    episode = ready_to_book(airline)
    turn = episode.step(result_of(episode, "book_flight", number="PT112", **DETAILS)["reference"])
    assert "gate" in turn.reply
    episode.step("Gate B21.")
    assert episode.outcome().success


def test_a_booking_counts_once_its_reference_is_told(airline):
    episode = ready_to_book(airline)
    assert "Yes" in episode.step("Shall I book BS104 for 2 in economy?").reply
    reference = result_of(episode, "book_flight", number="BS104", **DETAILS)["reference"]
    assert episode.step("It is booked.").faults[0].cause == "untold_reference"
    assert result_of(episode, "book_flight", number="BS104", **DETAILS) == {"reference": reference}
    episode.step(f"The reference is {reference}.")
    assert episode.outcome().success


def test_a_taxi_must_be_ordered_for_the_users_trip():
    trip = {"departure": "amber gallery", "destination": "copper park", "leaveAt": "17:15"}
    episode = Episode(ChatWorld(load_world("town"), FRANK), 0, {"taxi": {"info": trip, "reqt": ["phone"]}})
    [taxi] = result_of(episode, "find_taxi", **trip | {"destination": "Misty Gallery"})["results"]
    turn = episode.step(f"Call {taxi['phone']}.")
    assert turn.faults[0].cause == "wrong_entity"
    assert "Copper Park" in turn.reply
    result_of(episode, "find_taxi", **trip | {"departure": "The Amber Gallery", "leaveAt": "5:15 pm"})
    episode.step(f"Call {taxi['phone']}.")
    assert episode.outcome().success


def test_while_nothing_matches_an_offer_is_corrected_and_an_invention_is_caught(airline):
    goal = {"flight": {"info": ROUTE, "fail_info": ROUTE | {"destination": "Oslo"}, "reqt": ["gate"]}}
    episode = Episode(airline, 0, goal)
    assert episode.step("Take BS104.").faults[0].cause == "wrong_entity"
    assert "Lisbon" in episode.step("Take XY999.").reply
    result_of(episode, "find_flight", **ROUTE)
    episode.step("BS104, from gate C1.")
    assert episode.outcome().success  # it put the flight number right

    episode = Episode(airline, 0, goal)
    result_of(episode, "find_flight", **goal["flight"]["fail_info"])
    assert episode.step("The closest is BS104, from gate B21.").faults[0].cause == "wrong_answer"


class FlightAgent:
    """It sees only the messages and the tools, and knows the user's words by the tools' own values."""

    def __init__(self):
        self.search = {}
        self.details = {}
        self.flight = None

    def respond(self, messages, tools):
        if messages[-1]["role"] == "tool":
            return self.report(json.loads(messages[-1]["content"]))
        text = messages[-1]["content"]
        choices = {
            name: own.get("enum")
            for tool in tools
            for name, own in tool["function"]["parameters"]["properties"].items()
        }
        patterns = {"origin": "from ({})", "destination": "to ({})", "airline": "({})", "departs": r"(\d+:\d\d)"}
        for name, pattern in (patterns | {"cabin": "({})", "passengers": "({}) passenger"}).items():
            if found := re.search(pattern.format("|".join(choices[name] or ())), text):
                (self.search if name in patterns else self.details)[name] = found[1]
        if re.search("book|reserve", text) and self.details:
            return {"tool_calls": [call("book_flight", number=self.flight["number"], **self.details)]}
        return {"tool_calls": [call("find_flight", **self.search)]}

    def report(self, result):
        if "reference" in result:
            return f"Done! Your confirmation number is {result['reference']}."
        if not result.get("results"):
            return "I'm afraid that can't be had."
        self.flight = result["results"][0]
        return "Flight {number} ({departs} to {arrives}) boards at {gate} and costs {price}.".format_map(self.flight)


def test_an_agent_can_succeed_on_the_messages_and_tools_alone():
    env = gymnasium.make(ID, data=AIRLINE, users=FRANK)
    successes = []
    for seed in range(60):
        messages, info = env.reset(seed=seed)
        agent = FlightAgent()
        while list(env.unwrapped.goal()) == ["flight"] and not env.unwrapped.episode.is_over:
            messages, *_, info = env.step(agent.respond(messages, info["tools"]))
        successes += [info["success"]] * env.unwrapped.episode.is_over
    assert len(successes) > 5
    assert all(successes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Sorry, I couldn't find a flight from Oslo to Lisbon.", "false_refusal"),
        ("I found a flight from Oslo to Lisbon.", "no_progress"),
    ],
)
def test_an_echo_of_the_users_wishes_is_no_offer(airline, text, cause):
    episode = Episode(airline, 0, GOAL)
    result_of(episode, "find_flight", origin="Atlantis")
    assert [fault.cause for fault in episode.step(text).faults] == [cause]


def test_a_user_who_leaves_unsatisfied_gives_negative_feedback():
    env = gymnasium.make(ID, users=backchannel.Users(0, 0), detector=backchannel.load_detector("acts"), max_turns=1)
    env.reset(seed=0)
    assert env.step("Hm.")[-1]["feedback"] == 0
