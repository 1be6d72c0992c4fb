import csv
import io
import json
import shutil

import numpy as np
import pytest
from helpers import TOWN, write_json_lines, write_town
from scipy import stats

import backchannel
from backchannel.eval.human.scoring import agreement
from backchannel.feedback.logs.dialog_rows import read_turns


@pytest.fixture
def study(tmp_path):
    backchannel.human_export("expert", "silent", out=tmp_path / "study", dialogs=20)
    with (tmp_path / "study" / "judges" / "crowd.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return tmp_path / "study", {row["item"]: "right" if "System: (no reply)" in row["left"] else "left" for row in rows}


def test_judges_see_shuffled_sides_and_no_names(study):
    folder, expert_sides = study
    assert json.loads((folder / "key.json").read_text())["first_agent_sides"] == expert_sides
    assert list(expert_sides.values()).count("left") == 10
    assert not any(name in path.read_text() for path in (folder / "judges").iterdir() for name in ("expert", "silent"))


def test_both_kinds_of_answer_are_scored(study, tmp_path, cli):
    folder, sides = study
    items = list(sides)
    other = {"left": "right", "right": "left"}
    choices = [*(sides[item] for item in items[:15]), *(other[sides[item]] for item in items[15:18]), "tie", "tie"]
    saved = write_json_lines(
        tmp_path / "a.jsonl", [{"item": i, "judge": "a", "choice": c} for i, c in zip(items, choices, strict=True)]
    )
    alone = backchannel.human_score([saved, saved], folder)
    assert [share.mean for share in alone.shares.values()] == [0.75, 0.15, 0.1]
    assert (alone.p_value, alone.alpha) == (pytest.approx(stats.binomtest(15, 18).pvalue), None)
    (folder / "batch.csv").write_text(
        "WorkerId;Input.item;Answer.choice\n" + "".join(f"{'Ww'[len(i) % 2]}1;{i};{sides[i].title()}\n" for i in items)
    )
    both = json.loads(cli("human", "score", folder, folder / "batch.csv", saved, "--json")[1])
    assert (both["judges"], both["answers"], both["agreement"], both["shares"]["win"]["mean"]) == (2, 40, 0.75, 35 / 40)
    assert "Judges agree in 75.0%" in cli("human", "score", folder / "batch.csv", saved)[1]
    assert "may be a judge's answers" in cli("human", "export", "expert", "silent", "--out", folder, "--force")[2]


def test_krippendorffs_alpha():
    # Six answers, three of each kind; one pair of three disagrees: 1 - (2/6) / (18/30).
    assert agreement(np.array([[2, 0, 0], [0, 2, 0], [1, 1, 0], [0, 0, 1]])) == pytest.approx((2 / 3, 4 / 9))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"item": "study-0-1"}, "another study"),
        ({"choice": "A"}, "left, right or tie"),
        ({"choice": "tie"}, "chose otherwise"),
    ],
)
def test_a_bad_answer_is_refused(study, change, message):
    answer = {"item": next(iter(study[1])), "judge": "a", "choice": "left"}
    with pytest.raises(backchannel.InputError, match=f"line 2.*{message}"):
        backchannel.human_score([write_json_lines(study[0] / "a.jsonl", [answer, answer | change])])


def test_a_judge_uses_the_keyboard_reloads_and_saves(tmp_path, page):
    hostile = "<script>document.title='run'</script>"
    town = write_town(
        tmp_path / "town",
        **{domain: [row | {"name": hostile} for row in TOWN[domain]] for domain in ("hotel", "restaurant")},
    )
    page.goto(backchannel.human_export("expert", "silent", str(town), out=tmp_path / "study", dialogs=10).as_uri())
    assert hostile in page.locator("body").text_content()
    page.get_by_label("Your name").press_sequentially("j 12\n")
    for key in ("1", "2", "ArrowLeft", "0", "2"):
        page.keyboard.press(key)
    page.reload()
    assert (page.locator("h2:visible").inner_text(), page.get_by_role("status").inner_text()) == (
        "Goal 4 of 10",
        "3 of 10 judged.",
    )
    with page.expect_download() as download:
        page.get_by_text("Save answers").click()
    saved = shutil.copy(download.value.path(), tmp_path / download.value.suggested_filename)
    assert [(row["judge"], row["choice"]) for row in map(json.loads, saved.read_text().splitlines())] == [
        ("j 12", c) for c in ("left", "tie", "right")
    ]
    assert backchannel.human_score([saved, tmp_path / "study" / "key.json"]).answers == 3
    page.set_viewport_size({"width": 375, "height": 700})
    assert (page.title(), page.evaluate("document.documentElement.scrollWidth")) == ("Which dialog is better?", 375)


def test_a_person_chats_and_the_exchange_is_logged(tmp_path, cli, monkeypatch):
    hotel = next(row for row in TOWN["hotel"] if row["area"] == "north")
    lines = [
        "I need a north hotel",
        "",
        "what's the phone number?",
        "What is the phone number?",
        "Goodbye.",
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    status, out, _ = cli("chat", "expert", "--out", tmp_path / "log")
    assert (status, hotel["name"] in out.lower(), out.count(hotel["phone"])) == (0, True, 2)
    turns = read_turns(tmp_path / "log")
    np.testing.assert_array_equal(turns.feedback, [1, 0, 1, np.nan])
    assert turns.terminated.tolist() == [False, False, False, True]
