import csv
import json

import numpy as np
import pytest
from scipy import stats

import backchannel
from backchannel.eval.bench.summary import pool_seeds
from backchannel.eval.leaderboard.ranking import paired_p, rank
from backchannel.intervals import wilson
from backchannel.tasks.results import Column

NAMES = ["<script>document.title='run'</script>", "=1+1", "a_b & c% | $x$"]


@pytest.fixture(scope="module")
def results(start):
    controls = [backchannel.evaluate(name, dialogs=300) for name in ("expert", "recite", "silent")]
    trained = backchannel.evaluate(start, dialogs=300)
    trained.examples[0].turns[0] = ("user", NAMES[0])
    return controls + [trained.model_copy(update={"agent": name}) for name in NAMES]


def test_a_record_survives_json_and_its_command_repeats_it(cli, start):
    out = cli("evaluate", start, "--dialogs", 50, "--seed", 4, "--users", "blunt", "--json")[1]
    result = backchannel.Result.model_validate_json(out)
    assert result == backchannel.evaluate(start, dialogs=50, seed=4, users="blunt")
    assert cli(*result.command.split()[1:], "--json")[1] == out
    assert np.mean(json.loads(out)["outcomes"]["success"]) == result.mean("success")
    assert result.training[0].settings["epochs"] == 20


def test_agents_rank_by_success_times_f1_and_controls_get_no_rank(results):
    [table] = rank(results)
    assert [entry.rank for entry in table.entries] == [None, None, 1, 2, 3, None]
    assert table.entries[2].score.mean == results[3].mean("success") * results[3].mean("inform_f1")
    assert (table.entries[3].to_leader.p, table.entries[-1].to_leader.p < 1e-9) == (1, True)


@pytest.mark.parametrize(
    "change",
    [
        {"scoring": "gdpl"},
        {"scoring_version": 2},
        {"data_checksum": "0"},
        {"environment": "x-v1"},
        {"users": backchannel.Users(noise=0)},
    ],
)
def test_results_that_are_not_comparable_never_share_a_table(results, change):
    assert len(rank([results[0], results[1].model_copy(update=change)])) == 2


def test_the_paired_test_is_scipys_and_needs_shared_goals(results):
    generator = np.random.default_rng(0)
    first = generator.random(300) < 0.7
    second = first & (generator.random(300) < 0.98)
    pair = [
        results[0].model_copy(update={"outcomes": {"success": Column(s), "inform_f1": Column(np.ones(300))}})
        for s in (first, second)
    ]
    assert paired_p(*pair) == pytest.approx(stats.ttest_rel(first * 1.0, second * 1.0).pvalue, abs=0.002)
    assert paired_p(pair[0], pair[1].model_copy(update={"seed": 1})) is None


def test_ranks_and_tests_rest_on_the_same_cases_and_a_gap_has_a_sign(results, tmp_path):
    def result(agent, successes):
        metrics = {"success": wilson(sum(successes), len(successes)), "inform_f1": wilson(100, 100)}
        outcomes = {"success": Column(successes), "inform_f1": Column(np.ones(len(successes)))}
        fields = {"agent": agent, "count": len(successes), "metrics": metrics, "outcomes": outcomes, "training": []}
        return results[0].model_copy(update=fields)

    # The first 100 goals are the hard ones, and only the worse agent met the others.
    better = result("better", [1] * 70 + [0] * 30)
    worse = result("worse", [1] * 60 + [0] * 40 + [1] * 900)
    board = backchannel.leaderboard([worse, better, result("silent", [0] * 10)], out=tmp_path / "board").parent
    first, second, control = csv.DictReader((board / "leaderboard.csv").read_text().splitlines())
    assert [(row["agent"], row["ranked_on"]) for row in (first, second)] == [("better", "100"), ("worse", "100")]
    assert [float(second[name]) for name in ("score", "gap_leader", "success")] == pytest.approx([0.6, -0.1, 0.96])
    assert float(control["gap_leader"]) == -1
    assert "| -0.100 (p under 0.001) |" in (board / "leaderboard.md").read_text()


def test_a_suites_interval_covers_the_spread_of_its_seeds(results):
    seeds = [
        results[0].model_copy(update={"metrics": results[0].metrics | {"success": wilson(k * 1e8, 10**9)}})
        for k in (5, 6, 7)
    ]
    pooled = pool_seeds(seeds, "a", "").metrics["success"]
    assert (pooled.low, pooled.high) == pytest.approx(
        stats.t.interval(0.95, 2, 0.6, stats.sem([0.5, 0.6, 0.7])), abs=1e-4
    )


def test_names_stay_text_in_every_format(results, tmp_path, cli):
    for number, result in enumerate(results):
        (tmp_path / f"{number}.json").write_text(result.model_dump_json(), encoding="utf-8-sig")
    assert cli("leaderboard", tmp_path, "--out", tmp_path / "board")[0] == 0
    markdown, latex, table = ((tmp_path / "board" / f"leaderboard.{end}").read_text() for end in ("md", "tex", "csv"))
    assert [row["agent"] for row in csv.DictReader(table.splitlines())][2:5] == [NAMES[0], "'=1+1", NAMES[2]]
    assert r"a\_b \& c\% \textbar{} \$x\$" in latex
    assert r"a\_b &amp; c% \| \$x\$" in markdown
    assert "<script" not in markdown + latex


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 2}, "later release"), ({"count": 7}, "7 values"), ({"metrics": {}}, "success")],
)
def test_a_bad_record_is_refused(results, tmp_path, change, message):
    (tmp_path / "a.json").write_text(json.dumps(results[0].model_dump(mode="json") | change))
    with pytest.raises(backchannel.InputError, match=message):
        backchannel.leaderboard([tmp_path / "a.json"], out=tmp_path / "board")


def test_the_page_sorts_opens_examples_and_fits_a_phone(results, tmp_path, page):
    page.goto(backchannel.leaderboard(results, out=tmp_path / "board").as_uri())
    names = page.locator(".ranking tbody td:nth-child(2)")
    assert names.all_text_contents()[2:5] == NAMES
    page.get_by_role("button", name="Inform F1").click()
    assert names.first.text_content().startswith("silent")
    page.get_by_role("button", name="Inform F1").click()
    assert names.first.text_content().startswith("expert")
    page.locator("summary", has_text="1: <script>").click()
    page.locator("details[open] details summary").first.click()
    assert page.locator("details[open] details[open] .dialog li").first.inner_text() == NAMES[0]
    assert page.title() == "Backchannel leaderboard"
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
