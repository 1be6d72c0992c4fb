"""What the judging page tells a judge."""

import pytest

import backchannel


@pytest.fixture
def study(tmp_path, page):
    page.goto(backchannel.human_export("expert", "random", out=tmp_path / "study", dialogs=4).as_uri())
    return tmp_path / "study"


def test_a_judge_is_told_the_setting_each_vote_what_was_skipped_and_where_the_file_is(study, page, cli):
    assert all(words in page.locator("#about").inner_text() for words in ("restaurant", "user is simulated"))
    for key in ("1", "ArrowRight", "0"):
        page.keyboard.press(key)
    assert page.locator("#recorded").inner_text() == "Recorded for goal 3: a tie."
    assert page.locator("#to-skipped").inner_text() == "1 skipped: go to goal 2"
    page.keyboard.press("0")
    assert page.locator("h2:visible").inner_text() == "Goal 2 of 4"
    page.keyboard.press("0")
    with page.expect_download() as download:
        page.get_by_text("Save answers").click()
    name = download.value.suggested_filename
    assert f"Saved 4 of 4 answers among your downloads, as {name}. Send" in page.locator("#saved").inner_text()
    download.value.save_as(study / name)
    assert ["tie", "3", "75.0%"] in [line.split()[:3] for line in cli("human", "score", study)[1].splitlines()]


def test_nothing_can_be_read_while_keys_go_to_the_name(study, page):
    def is_readable():
        return page.locator(".sides:visible").evaluate("sides => getComputedStyle(sides).filter") == "none"

    page.get_by_label("Your name").press_sequentially("j7")
    assert not is_readable()
    page.get_by_text("Start judging").click()
    assert is_readable()
    page.keyboard.press("1")
    assert (page.get_by_label("Your name").input_value(), page.get_by_role("status").inner_text()) == (
        "j7",
        "1 of 4 judged.",
    )


def test_on_a_phone_the_pair_gets_the_screen_and_the_goal_is_a_tap_away(study, page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.get_by_role("button", name="1 is better").click()
    assert page.locator("section:visible").bounding_box()["y"] == pytest.approx(0, abs=1)
    assert page.locator("nav").bounding_box()["height"] < 85
    page.evaluate("scrollBy(0, 600)")
    page.get_by_role("button", name="Goal", exact=True).click()
    assert page.locator("#goal-sheet").inner_text() == page.locator("section:visible .goal").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
