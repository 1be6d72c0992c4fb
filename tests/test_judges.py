"""A judge's answers are never lost, merged or made up: neither by the page nor by `human score`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import write_json_lines

import backchannel
from backchannel import intervals

CROWD_WORK = Path(__file__).parent / "cases" / "rejected-crowd-work"
KEY = CROWD_WORK / "key.json"
ITEMS = list(json.loads(KEY.read_text())["first_agent_sides"])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged") / "study"
    backchannel.human_export("expert", "silent", out=folder, dialogs=6)
    return folder


class Tab:
    def __init__(self, browser, study, downloads):
        self.page = browser.new_page()
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.goto((study / "judges" / "judge.html").as_uri())
        self.downloads = downloads

    def name(self, name):
        self.page.get_by_label("Your name").fill(name)
        self.page.keyboard.press("Enter")
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self

    def judged(self):
        return int(self.page.get_by_role("status").inner_text().split()[0])

    def save(self):
        with self.page.expect_download() as download:
            self.page.get_by_text("Save answers").click()
        number = len(list(self.downloads.iterdir()))
        return shutil.copy(download.value.path(), self.downloads / f"{number}-{download.value.suggested_filename}")


@pytest.fixture
def open_tab(page, study, tmp_path):
    """Opens the page in another tab of one browser."""
    browser = page.context.browser.new_context(has_touch=True, locale="en-US")
    tabs = []

    def open_another(script=""):
        browser.add_init_script(script)
        tabs.append(Tab(browser, study, tmp_path))
        return tabs[-1]

    yield open_another
    assert not any(tab.faults for tab in tabs)


def choices(path):
    return [json.loads(line)["choice"] for line in path.read_text(encoding="utf-8").splitlines()]


def test_judges_who_share_a_browser_keep_their_own_answers(open_tab, study):
    tab = open_tab().name("李明").press("1", "1", "1")
    assert tab.name("Ольга").judged() == 0
    second = tab.press("2").save()
    later = open_tab()
    assert later.judged() == 0
    first = later.name("李明").press("0").save()
    assert (choices(first), choices(second)) == (["left", "left", "left", "tie"], ["right"])
    assert "李明" in first.name
    assert "Ольга" in second.name
    assert backchannel.human_score([first, second], study).judges == 2

    later.page.get_by_text("New judge").click()
    assert later.judged() == 0
    assert later.name("Anm").press("2", "2").name("Ann").judged() == 0
    later.page.get_by_text("only corrected my name").click()
    assert later.judged() == 2


def test_an_older_tab_erases_nothing_and_unnamed_answers_can_be_taken_up_again(open_tab):
    older = open_tab().name("Ann")
    newer = open_tab().name("ann").press("1", "1", "1")
    older.press("2")
    newer.page.reload()
    assert choices(newer.save()) == ["right", "left", "left"]

    open_tab().press("0", "0").page.close()
    later = open_tab()
    assert later.judged() == 0
    later.page.get_by_text("2 unnamed answers").click()
    assert choices(later.press("1").save()) == ["tie", "tie", "left"]


def test_one_gesture_is_one_vote(open_tab):
    tab = open_tab()
    button = tab.page.get_by_text("1 is better")
    button.click()
    assert tab.press("Space", "Enter").judged() == 1
    button.dblclick()
    assert tab.press("Space").judged() == 2
    button.focus()
    assert tab.press("Enter", "Enter").judged() == 3
    button.evaluate(
        "button => [1, 2].map(() => button.dispatchEvent(new PointerEvent('click', {pointerType: 'touch'})))"
    )
    assert tab.judged() <= 4


@pytest.mark.parametrize("script", ["", "Storage.prototype.setItem = () => { throw new Error('full'); }"])
def test_a_judge_counts_once_with_the_newest_answers_however_often_they_save(open_tab, study, tmp_path, script):
    tab = open_tab(script).press("1", "1")
    unnamed = tab.save()
    named = tab.name("Ann").save()
    changed = tab.press("ArrowLeft", "0").save()
    files = [unnamed, named, changed, shutil.copy(unnamed, tmp_path / "copy.jsonl")]
    for order in (files, files[::-1]):
        result = backchannel.human_score(order, study)
        assert (result.judges, result.answers, result.shares["tie"].mean, result.agreement) == (1, 2, 0.5, None)
        assert sum(file.repeated for file in result.files) == 6
    assert ("keeps no progress" in tab.page.get_by_role("status").inner_text()) == bool(script)


def write_answers(path, choices, **cells):
    return write_json_lines(path, [{"item": i, "choice": c, **cells} for i, c in zip(ITEMS, choices, strict=False)])


def test_namesakes_at_two_browsers_are_not_merged(tmp_path):
    first = write_answers(tmp_path / "a.jsonl", ["left"], judge="Ann", sessions=["a"], time=1)
    second = write_answers(tmp_path / "b.jsonl", ["right"], judge="Ann", sessions=["b"], time=2)
    with pytest.raises(backchannel.InputError, match=r"a\.jsonl.*b\.jsonl.*two people"):
        backchannel.human_score([first, second], KEY)


@pytest.mark.parametrize(
    ("first", "second", "more", "n_judges"),
    [
        ({}, {}, [], 1),
        ({}, {}, ["tie"], 2),
        ({"judge": "Ann"}, {"judge": "Bo"}, [], 2),
        ({"judge": "judge-x81kq0"}, {"judge": "Ann"}, ["tie"], 1),
        ({"judge": "judge-x81kq0"}, {"judge": "judge-77abcd"}, [], 2),
    ],
)
def test_copies_without_sessions_count_once(tmp_path, first, second, more, n_judges):
    files = [
        write_answers(tmp_path / "a.jsonl", ["left", "right"], **first),
        write_answers(tmp_path / "b.jsonl", ["left", "right", *more], **second),
    ]
    assert backchannel.human_score(files, KEY).judges == n_judges


def test_rejected_crowd_work_is_left_out():
    result = backchannel.human_score([CROWD_WORK / "batch.csv"])
    assert (result.judges, result.shares["win"].mean) == (1, 1)
    assert (result.files[0].counted, result.files[0].rejected) == (8, 16)


@pytest.mark.parametrize("review", [{"Reject": "Too fast"}, {"_tainted": "true"}, {"ASSIGNMENT:status": "REJECTED"}])
def test_each_platforms_mark_of_rejection_is_known(tmp_path, review):
    kept = write_answers(tmp_path / "a.jsonl", ["tie"], judge="Ann", **dict.fromkeys(review, ""))
    rejected = write_answers(tmp_path / "b.jsonl", ["left"], judge="Bo", **review)
    assert backchannel.human_score([kept, rejected], KEY).judges == 1


def test_only_the_given_files_are_read_and_all_are_listed(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study/pilot").mkdir(parents=True)
    shutil.copyfile(KEY, "study/key.json")
    write_answers(Path("study/pilot/old.jsonl"), ["left"], judge="Pilot")
    given = write_answers(Path("ann.jsonl"), ["tie", "tie"], judge="Ann")
    result = backchannel.human_score(["study", given])
    assert (result.judges, result.unread_files) == (1, [str(Path("study/pilot/old.jsonl"))])
    printed = cli("human", "score", "study", given)[1]
    assert all(text in printed for text in ("key.json", "ann.jsonl", "old.jsonl", "Not read"))
    assert backchannel.human_score(["study"]).answers == 1
    assert backchannel.human_score(["study", given, write_answers(Path("bo.json"), ["tie"], judge="Bo")]).judges == 2
    with pytest.raises(backchannel.InputError, match=r"bo\.xlsx"):
        backchannel.human_score(["study", given, write_answers(Path("bo.xlsx"), ["tie"], judge="Bo")])
    Path("other.json").write_text(KEY.read_text().replace("a21", "b21"))
    with pytest.raises(backchannel.InputError, match="two studies"):
        backchannel.human_score(["study", given, "other.json"])


def test_three_goals_give_a_wide_interval(tmp_path):
    files = [write_answers(tmp_path / f"{c}.jsonl", [c] * 3, judge=c) for c in ("left", "right", "tie")]
    for share in backchannel.human_score(files, KEY).shares.values():
        assert (share.low, share.mean, share.high) == pytest.approx((0.146, 0.333, 0.708), abs=1e-3)


@pytest.mark.parametrize("n_cases", [1, 3, 10, 29])
def test_intervals_from_few_cases_cover_the_truth(n_cases):
    samples = np.random.default_rng(0).choice([0, 0.8, 0.9], (1000, n_cases), p=[0.1, 0.45, 0.45])
    found = [intervals.ratio(sample, np.ones(n_cases)) for sample in samples]
    assert np.mean([interval.low <= 0.765 <= interval.high for interval in found]) > 0.93


@pytest.mark.parametrize(("value", "ceiling"), [(0.7, 1), (12, np.inf)])
def test_cases_that_are_all_alike_are_no_certainty(value, ceiling):
    interval = intervals.ratio(np.full(100, value, np.float32), np.ones(100), ceiling)
    assert 0.9 * value < interval.low < 0.99 * value
    assert 1.01 * value < interval.high < 1.1 * value
