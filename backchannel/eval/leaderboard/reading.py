"""Result records from files: those of `evaluate`, `score`, `demo` and `bench`."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from backchannel.errors import InputError, explain
from backchannel.eval.bench.summary import MAIN, Summary
from backchannel.files import PathLike, ending_of, parse_json, read_json_lines, read_text
from backchannel.tasks.results import Result

MAX_CHARACTERS = 128 << 20


class Record(NamedTuple):
    result: Result
    summary: Summary | None = None
    """The suite that it is a row of."""
    condition: str = MAIN


def _rows(summary: Summary) -> list[Record]:
    return [Record(row.result, summary, row.condition) for row in summary.rows]


def _parse(content: object, where: str) -> list[Record]:
    try:
        if isinstance(content, dict) and "suite" in content:
            return _rows(Summary.model_validate(content))
        if isinstance(content, dict) and set(content) == {"before", "after"}:
            content = list(content.values())
        results = content if isinstance(content, list) else [content]
        return [Record(Result.model_validate(result)) for result in results]
    except ValidationError as error:
        raise InputError(f"{where} isn't a result that `evaluate --json` or `bench` wrote: {explain(error)}.") from None


def read_records(sources: Iterable[PathLike | Result | Summary]) -> list[Record]:
    """A folder stands for the .json and .jsonl files directly inside it."""
    records: list[Record] = []
    for source in sources:
        if isinstance(source, Result):
            records.append(Record(source))
        elif isinstance(source, Summary):
            records += _rows(source)
        elif Path(source).is_dir():
            files = [path for path in Path(source).iterdir() if ending_of(path) in (".json", ".jsonl")]
            records += read_records(sorted(files))
        elif ending_of(Path(source)) == ".jsonl":
            for number, content in read_json_lines(Path(source)):
                records += _parse(content, f"{source}, line {number},")
        else:
            content = parse_json(read_text(Path(source), MAX_CHARACTERS), str(source))
            records += _parse(content, str(source))
    return records
