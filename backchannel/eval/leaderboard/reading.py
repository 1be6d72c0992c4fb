"""Result records from files: those of `evaluate`, `score`, `demo` and `bench`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from backchannel.errors import InputError, explain
from backchannel.eval.bench.summary import MAIN, Summary
from backchannel.files import PathLike, ending_of, parse_json, read_json_lines, read_text
from backchannel.tasks.results import Result

MAX_CHARACTERS = 128 << 20


def _rows(summary: Summary) -> Iterator[Result]:
    for row in summary.rows:
        details = [summary.suite, *[row.condition] * (row.condition != MAIN), *filter(None, [summary.encoder])]
        yield row.result.model_copy(update={"agent": f"{row.agent} ({', '.join(details)})"})


def _parse(content: Any, where: str) -> list[Result]:
    try:
        if isinstance(content, dict) and "suite" in content:
            return list(_rows(Summary.model_validate(content)))
        records = [*content.values()] if isinstance(content, dict) and set(content) == {"before", "after"} else content
        return [Result.model_validate(record) for record in (records if isinstance(records, list) else [records])]
    except ValidationError as error:
        raise InputError(f"{where} isn't a result that `evaluate --json` or `bench` wrote: {explain(error)}.") from None


def read_results(sources: Iterable[PathLike | Result | Summary]) -> list[Result]:
    """A folder stands for the .json and .jsonl files directly inside it."""
    results: list[Result] = []
    for source in sources:
        if isinstance(source, Result | Summary):
            results += [source] if isinstance(source, Result) else _rows(source)
        elif Path(source).is_dir():
            results += read_results(sorted(p for p in Path(source).iterdir() if ending_of(p) in (".json", ".jsonl")))
        elif ending_of(Path(source)) == ".jsonl":
            results += [
                r for n, content in read_json_lines(Path(source)) for r in _parse(content, f"{source}, line {n},")
            ]
        else:
            results += _parse(parse_json(read_text(Path(source), MAX_CHARACTERS), str(source)), str(source))
    return results
