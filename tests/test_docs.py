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


def test_the_tables_are_those_of_the_committed_summaries():
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    assert runpy.run_path(str(ROOT / "scripts" / "results.py"))["with_tables"](page) == page
    assert page.count("<!-- table:") == len(list((ROOT / "docs" / "results").glob("*.json")))
