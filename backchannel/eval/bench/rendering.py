"""A suite's tables in Markdown and in LaTeX."""

from backchannel.eval import text_tables
from backchannel.eval.bench.suites import SUITES
from backchannel.eval.bench.summary import Summary
from backchannel.eval.bench.tables import Block, any_tables


def _blocks(summary: Summary) -> list[Block]:
    layout = SUITES[summary.suite].layout if summary.suite in SUITES else any_tables
    return list(layout(summary))


def _command(summary: Summary) -> str:
    return " ".join(summary.command.splitlines())


def suite_markdown(summary: Summary) -> str:
    parts = [
        text_tables.markdown_text(block) if isinstance(block, str) else text_tables.markdown_table(*block)
        for block in _blocks(summary)
    ]
    return "\n\n".join([f"    {_command(summary)}", *parts]) + "\n"


def suite_latex(summary: Summary) -> str:
    """The paragraphs are each table's caption."""
    blocks = _blocks(summary)
    caption = " ".join(block for block in blocks if isinstance(block, str))
    tables = [text_tables.latex_table(caption, *block) for block in blocks if not isinstance(block, str)]
    return "\n\n".join([f"% {_command(summary)}", *tables]) + "\n"
