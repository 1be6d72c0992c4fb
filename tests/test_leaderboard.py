import csv
import json
from pathlib import Path

import numpy as np
import pytest
from leaderboard_page import check_every_table
from scipy import stats

import backchannel
from backchannel.eval.bench.summary import Summary, SummaryRow, pool_seeds
from backchannel.eval.leaderboard import glossary, ranking
from backchannel.eval.leaderboard.gaps import Score
from backchannel.eval.leaderboard.pooling import Run
from backchannel.eval.leaderboard.reading import read_records
from backchannel.intervals import wilson
from backchannel.tasks.results import Column

NAMES = ["<script>document.title='run'</script>", "=1+1", "a_b & c% | $x$"]


def rank(sources):
    return ranking.rank(read_records(sources))


def gap(first, second):
    return Score(Run.of(first)).gap_to(Score(Run.of(second)))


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


def test_agents_rank_by_success_times_f1_ties_share_a_rank_and_controls_get_none(results):
    [table] = rank(results)
    assert [entry.rank for entry in table.entries] == [None, None, 1, 1, 1, None]
    assert [entry.kind for entry in table.entries] == ["ceiling", "control", "", "", "", "control"]
    assert table.entries[2].shared.mean == results[3].mean("success") * results[3].mean("inform_f1")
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


@pytest.fixture
def result(results):
    def make(agent, successes, **changes):
        metrics = {"success": wilson(sum(successes), len(successes)), "inform_f1": wilson(100, 100)}
        outcomes = {"success": Column(successes), "inform_f1": Column(np.ones(len(successes)))}
        failures = {"not_booked": int(len(successes) - sum(successes))}
        fields = {"count": len(successes), "metrics": metrics, "outcomes": outcomes, "failures": failures}
        return results[0].model_copy(update={"agent": agent, "training": [], **fields, **changes})

    return make


def test_the_tests_are_scipys_and_a_missing_one_says_why(result):
    generator = np.random.default_rng(0)
    first = generator.random(300) < 0.7
    second = first & (generator.random(300) < 0.98)
    paired = gap(result("a", first), result("b", second))
    assert paired.p == pytest.approx(stats.ttest_rel(first * 1.0, second * 1.0).pvalue)
    unpaired = gap(result("a", first), result("b", second, seed=1))
    assert unpaired.p == pytest.approx(stats.ttest_ind(first * 1.0, second * 1.0, equal_var=False).pvalue)
    assert (paired.is_paired, unpaired.is_paired) == (True, False)
    untested = gap(result("a", first), result("b", second, outcomes={}))
    assert (untested.p, "only its means" in untested.untested_because) == (None, True)


def test_a_published_copy_gives_nearly_the_same_test_and_counts_as_the_same_run(result):
    generator = np.random.default_rng(0)
    first = generator.random(10_000) < 0.7
    second = first ^ (generator.random(10_000) < 0.05)
    rows = [SummaryRow.of("main", name, [[result(name, own)]], "") for name, own in (("a", first), ("b", second))]
    whole = Summary(suite="mine", command="", rows=rows)
    compact = Summary.model_validate_json(whole.compact().model_dump_json())
    assert len(compact.model_dump_json()) < len(whole.model_dump_json()) / 8
    exact, published = (gap(*(row.result for row in summary.rows)) for summary in (whole, compact))
    assert (published.size, published.is_paired) == (exact.size, True)
    assert published.margin == pytest.approx(exact.margin, rel=0.2)
    assert gap(whole.rows[0].result, compact.rows[1].result).margin == pytest.approx(published.margin, rel=0.01)
    assert [len(table.entries) for table in rank([compact, whole])] == [2]


def test_the_seeds_of_one_agent_are_pooled_and_other_agents_are_not(results, result):
    def trained(name, seed, n_right):
        training = [results[3].training[0].model_copy(update={"seed": seed})]
        return result(name, [1] * n_right + [0] * (100 - n_right), training=training)

    seeds = [trained(f"runs/mine-{seed}", seed, 60 + 10 * seed) for seed in range(3)]
    goals = [result("bot", [1] * n_right + [0] * (100 - n_right), seed=seed) for seed, n_right in enumerate((40, 50))]
    [table] = rank([*seeds, *goals, goals[0], trained("larger", 3, 90)])
    assert [(entry.result.agent, entry.run.n_cases) for entry in table.entries] == [
        ("larger", 100),
        ("runs/mine-*", 100),
        ("bot", 200),
    ]
    assert [entry.shared.mean for entry in table.entries] == pytest.approx([0.9, 0.7, 0.45])
    pooled = table.entries[2].result.metrics["success"]
    assert (pooled.low, pooled.high) == pytest.approx((wilson(90, 200).low, wilson(90, 200).high), abs=0.005)


def test_ranks_and_tests_rest_on_the_same_cases_and_a_gap_has_a_sign(result, tmp_path):
    # The first 100 goals are the hard ones, and only the worse agent met the others.
    better = result("better", [1] * 70 + [0] * 30)
    worse = result("worse", [1] * 60 + [0] * 40 + [1] * 900)
    board = backchannel.leaderboard([worse, better, result("silent", [0] * 10)], out=tmp_path / "board").parent
    first, second, control = csv.DictReader((board / "leaderboard.csv").read_text().splitlines())
    assert [(row["agent"], row["ranked_on"]) for row in (first, second)] == [("better", "100"), ("worse", "100")]
    assert [float(second[name]) for name in ("score", "gap_leader", "success")] == pytest.approx([0.6, -0.1, 0.96])
    assert float(control["gap_leader"]) == -1
    markdown = (board / "leaderboard.md").read_text(encoding="utf-8")
    assert "| -0.100 (p = 0.001) |" in markdown
    assert "“better” leads: its Success \u00d7 F1 is 0.700. “worse” is next, 0.100 behind, which is beyond" in markdown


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


def test_the_page_sorts_filters_and_opens_examples(results, tmp_path, page):
    page.goto(backchannel.leaderboard(results, out=tmp_path / "board").as_uri())
    names = page.locator(".ranking tbody th:visible")
    assert names.all_text_contents()[2:5] == NAMES
    for title, best in (("Inform F1", "expert"), ("Inform F1", "silent"), ("Turns", "recite")):
        page.get_by_role("button", name=title).click()
        assert names.first.text_content().startswith(best)
    page.get_by_label("Filter").fill("SCRIPT")
    assert names.all_text_contents() == NAMES[:1]
    page.locator("summary", has_text="<script>").click()
    assert NAMES[0] in page.locator("details[open] .dialog li").all_text_contents()
    assert "The expert would say" in page.locator(".wrong:visible").inner_text()
    assert page.title() == "Backchannel leaderboard"


def test_a_suites_page_compares_any_two_and_keeps_names_in_view(start, result, tmp_path, page):
    def row(condition, agent, n_right):
        training = backchannel.evaluate(start, dialogs=1).training
        seeds = [[result(agent, [1] * n_right + [0] * (1000 - n_right), training=training)]] * 2
        return SummaryRow.of(condition, agent, seeds, "")

    rows = [row("small", f"learner {number}", 500 + number) for number in range(12)]
    summary = Summary(suite="mine", command="", rows=[*rows, row("large", "learner 0", 900)])
    page.goto(backchannel.leaderboard([summary], out=tmp_path / "board").as_uri())
    assert "could be chance" in page.locator(".outcome:visible").inner_text()
    assert "489" in page.locator(".causes").first.text_content()
    page.locator("#second").select_option(index=12)
    assert page.locator("output").inner_text().startswith("“learner 0” (town: mine, large) is ahead of “learner 11”")
    assert "by 0.389, give or take 0.030. That is beyond chance" in page.locator("output").inner_text()
    assert check_every_table(page) == 2
    page.get_by_role("link", name="small").click()
    frame = page.locator("[data-anchor=table-1-1] .frame")
    frame.evaluate("frame => frame.scrollTo(1000, 1000)")
    corner = frame.bounding_box()
    assert frame.locator("tbody th").last.bounding_box()["x"] == pytest.approx(corner["x"], abs=1)
    assert frame.locator("thead th").last.bounding_box()["y"] == pytest.approx(corner["y"], abs=1)


def test_the_published_records_give_tests_causes_and_examples_in_every_table(tmp_path, page):
    records = Path(__file__).parents[1] / "docs" / "results"
    tables = rank([records])
    page.goto(backchannel.leaderboard(records, out=tmp_path / "board").as_uri())
    assert check_every_table(page) == len(tables)
    for table in tables:
        assert table.summary.description, table.title
        for entry in table.entries:
            result = entry.result
            n_failed = entry.run.n_results * result.count * (1 - result.mean(table.metrics.ranked_by[0]))
            assert sum(result.failures.values()) == pytest.approx(n_failed, abs=0.5)
            assert bool(result.failures) == (result.examples[0].verdict != "success") or entry.run.n_results > 1
            assert glossary.agent(result, is_suite=True), result.agent
