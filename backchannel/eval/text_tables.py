"""Tables in Markdown, CSV and LaTeX, and HTML pages, in all of which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from backchannel.delimited import inert

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\u00d7": r"$\times$"},
    "±": r"$\pm$",
}


class TextTable(NamedTuple):
    header: Sequence[str]
    lines: Sequence[Sequence[str]]


def _one_line(text: str) -> str:
    return " ".join(text.split())


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", _one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(
        f"| {' | '.join(map(markdown_text, cells))} |" for cells in (header, ["---"] * len(header), *lines)
    )


def latex_table(caption: str, header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    def row(cells: Sequence[str]) -> str:
        return " & ".join(_one_line(cell).translate(str.maketrans(_LATEX)) for cell in cells)

    head, *body = (f"{row(cells)} \\\\" for cells in (header, *lines))
    opening = [
        r"\begin{table}",
        r"\centering",
        f"\\caption{{{row([caption])}}}",
        f"\\begin{{tabular}}{{{'l' * len(header)}}}",
    ]
    return "\n".join([*opening, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", r"\end{table}"])


def csv_table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(inert, cells) for cells in (header, *lines))
    return text.getvalue()


def render_page(template: str, **values: object) -> str:
    import jinja2

    loader = jinja2.PackageLoader("backchannel.eval", "pages")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return pages.get_template(template).render(values)
