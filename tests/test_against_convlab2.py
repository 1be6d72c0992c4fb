"""Our database, goals and scorings beside what was recorded from ConvLab-2."""

import json
from collections import Counter

import gymnasium
import numpy as np
import pytest
from helpers import Talk

import backchannel
from backchannel.data.catalog import locate
from backchannel.simulator.world import load_world


@pytest.fixture(scope="module")
def dialogs(recorded):
    return recorded("dialogs")


@pytest.fixture(scope="module")
def tables(multiwoz):
    return {path.name.split("_")[0]: json.loads(path.read_text()) for path in (locate(multiwoz) / "db").iterdir()}


def test_the_vocabulary_is_convlab2s(multiwoz, beside_data):
    assert list(backchannel.SYSTEM_ACTS) == beside_data(f"{locate(multiwoz)}/sys_da_voc.txt").read_text().split()


def test_convlab2_scoring_gives_the_recorded_verdicts(dialogs):
    for ours, dialog in zip(backchannel.score_dialogs(dialogs, scoring="convlab2"), dialogs, strict=True):
        names = ("success", "complete", "inform_tp", "inform_fp", "inform_fn", "turns")
        assert {name: ours[name] for name in names} == {name: dialog["verdict"][name] for name in names}
        assert ours["match"] == pytest.approx(dialog["verdict"]["book_rate"])


def test_strict_scoring_passes_no_lie_and_no_booking_without_a_reference(dialogs, tables):
    def is_untrue(domain, slot, answer):
        known = {str(row.get(slot, "?")).lower() for row in tables[domain]}
        return answer.strip('"').lower() not in (known | {"none", "unknown"} if "?" in known else known)

    caught = Counter()
    for ours, dialog in zip(backchannel.score_dialogs(dialogs), dialogs, strict=True):
        goal = {domain: parts for domain, parts in dialog["final_goal"].items() if domain != "taxi"}
        lies = any(is_untrue(domain, *pair) for domain, parts in goal.items() for pair in parts.get("reqt", {}).items())
        unreferenced = dialog["policy"] == "book_noref" and any("book" in parts for parts in goal.values())
        assert not (ours["success"] and (lies or unreferenced))
        caught.update(lies=lies and dialog["verdict"]["success"], unreferenced=unreferenced)
        caught[dialog["policy"]] += ours["success"]
    assert min(caught["lies"], caught["unreferenced"]) > 10
    assert caught["rule"] >= 0.85 * 200


def test_queries_find_the_recorded_rows_but_for_the_known_defects(recorded, multiwoz, tables):
    world = load_world(multiwoz)
    overnight = {row for row, train in enumerate(tables["train"]) if train["arriveBy"] < train["leaveAt"]}
    # ConvLab-2 finds nothing for these: a wildcard for a hospital, and a spelling that it knows only in lower case.
    unnormalised = [[["department", "dontcare"]], [["department", "not mentioned"]], [["area", "Center"]]]
    for query in recorded("queries"):
        ours, theirs = world.query(query["domain"], dict(query["constraints"])), query["indexes"]
        if query["constraints"] in unnormalised:
            assert (bool(ours), theirs) == (True, [])
        elif query["constraints"] == [["Area", "north"]]:  # it ignores a slot whose name has a capital
            assert ours == world.query(query["domain"], {"area": "north"}) != theirs
        elif ours != theirs:
            assert dict(query["constraints"]).get("arriveBy"), query
            assert set(ours) < set(theirs) <= set(ours) | overnight, query


def test_goal_frequencies_are_within_three_points(recorded, multiwoz):
    def frequencies(goals):
        domains = Counter(domain for goal in goals for domain in goal)
        slots = Counter(
            (domain, slot) for goal in goals for domain, parts in goal.items() for slot in parts.get("info", ())
        )
        return {d: n / len(goals) for d, n in domains.items()} | {key: n / domains[key[0]] for key, n in slots.items()}

    env = gymnasium.make("backchannel/MultiWOZ-v0", data=multiwoz).unwrapped
    env.reset(seed=0)
    goals = [env.goal() for _ in range(15_000) if env.reset()]
    assert frequencies(goals) == pytest.approx(frequencies([line["goal"] for line in recorded("goals")]), abs=0.03)
    for domain, rate in {"attraction": 0.11, "hotel": 0.19, "restaurant": 0.25}.items():
        assert np.mean(["fail_info" in goal[domain] for goal in goals if domain in goal]) == pytest.approx(
            rate, abs=0.02
        )
    bookings = [goal[d] for goal in goals for d in ("hotel", "restaurant") if "book" in goal.get(d, ())]
    assert np.mean(["fail_book" in parts for parts in bookings]) == pytest.approx(0.16, abs=0.02)


def test_the_expert_meets_every_recorded_and_corpus_goal_that_is_accepted(recorded, multiwoz):
    from backchannel.data.corpus import read_corpus

    options = [{name: line[name] for name in ("goal", "domain_order")} for line in recorded("goals")[:1500]]
    options += [{"goal": dialog.goal} for dialog in read_corpus(multiwoz).dialogs]
    talk, refused = Talk({"police": {"reqt": ["phone"]}}, data=multiwoz), Counter()
    for option in options:
        try:
            talk.observation, talk.terminated = talk.env.reset(options=option)[0], False
        except backchannel.InputError as error:
            refused[str(error)] += 1
        else:
            assert talk.finish().info["success"], option
    assert all("fail_info" in reason or "no agent could succeed" in reason for reason in refused), refused
    assert refused.total() < 0.1 * len(options)
