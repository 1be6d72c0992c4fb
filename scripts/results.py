"""Keep a small copy of each finished suite in docs/results/, and write the docs' tables from those copies.

python scripts/results.py [RUNS]    # without the folder of `backchannel bench`, only the tables are rewritten
"""

import re
import sys
from pathlib import Path

from backchannel.eval.bench.figures import draw_figure
from backchannel.eval.bench.rendering import suite_markdown
from backchannel.eval.bench.summary import Summary

DOCS = Path(__file__).parents[1] / "docs"


def keep(runs):
    for path in runs.glob("*.json"):
        summary = Summary.model_validate_json(path.read_bytes()).compact()
        (DOCS / "results" / path.name).write_text(summary.model_dump_json() + "\n", encoding="utf-8")
        draw_figure(summary, DOCS / "results" / f"{summary.suite}.png")


def with_tables(page):
    def table(match):
        summary = Summary.model_validate_json((DOCS / "results" / f"{match[1]}.json").read_bytes())
        return f"<!-- table: {match[1]} -->\n\n{suite_markdown(summary)}\n<!-- end -->"

    return re.sub(r"<!-- table: (\S+) -->.*?<!-- end -->", table, page, flags=re.DOTALL)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        keep(Path(folder))
    (DOCS / "results.md").write_text(with_tables((DOCS / "results.md").read_text(encoding="utf-8")), encoding="utf-8")
