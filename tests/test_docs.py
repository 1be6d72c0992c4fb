import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    f"{page.name}-{number}": code
    for page in sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_in_the_docs_runs(name, tmp_path, monkeypatch, public_data):
    if name.startswith("data.md"):
        public_data("multiwoz21-2k")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(EXAMPLES[name], names)
    assert "backchannel" in names


def test_the_reference_is_that_of_the_docstrings_and_every_public_name_has_one():
    reference = runpy.run_path(str(ROOT / "scripts" / "reference.py"))
    assert (ROOT / "docs" / "api.md").read_text(encoding="utf-8") == reference["page"]()
    assert [name for name, thing in reference["public"](callable).items() if not reference["docstring"](thing)] == []


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")], ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def prose_of(page):
    text = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    return re.sub(r"`[^`\n]*\]\([^`\n]*`", "", text)


def test_the_tables_are_those_of_the_committed_summaries():
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    assert runpy.run_path(str(ROOT / "scripts" / "results.py"))["with_tables"](page) == page
    assert page.count("<!-- table:") == len(list((ROOT / "docs" / "results").glob("*.json")))
