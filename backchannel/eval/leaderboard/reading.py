"""Result records from files: those of `evaluate`, `score`, `demo` and `bench`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from backchannel.errors import InputError, explain
from backchannel.eval.bench.summary import MAIN, Summary
from backchannel.files import PathLike, ending_of, parse_json, read_json_lines, read_text
from backchannel.tasks.results import Result

MAX_CHARACTERS = 128 << 20


def _rows(summary: Summary) -> Iterator[Result]:
    for row in summary.rows:
        if not row.result.training:  # a scripted agent is the same in every suite
            yield row.result
            continue
        details = [summary.suite]
        if row.condition != MAIN:
            details.append(row.condition)
        if summary.encoder:
            details.append(summary.encoder)
        yield row.result.model_copy(update={"agent": f"{row.agent} ({', '.join(details)})"})


def _parse(content: object, where: str) -> list[Result]:
    try:
        if isinstance(content, dict) and "suite" in content:
            return list(_rows(Summary.model_validate(content)))
        if isinstance(content, dict) and set(content) == {"before", "after"}:
            content = list(content.values())
        records = content if isinstance(content, list) else [content]
        return [Result.model_validate(record) for record in records]
    except ValidationError as error:
        raise InputError(f"{where} isn't a result that `evaluate --json` or `bench` wrote: {explain(error)}.") from None


def read_results(sources: Iterable[PathLike | Result | Summary]) -> list[Result]:
    """A folder stands for the .json and .jsonl files directly inside it."""
    results: list[Result] = []
    for source in sources:
        if isinstance(source, Result):
            results.append(source)
        elif isinstance(source, Summary):
            results += _rows(source)
        elif Path(source).is_dir():
            files = [path for path in Path(source).iterdir() if ending_of(path) in (".json", ".jsonl")]
            results += read_results(sorted(files))
        elif ending_of(Path(source)) == ".jsonl":
            for number, content in read_json_lines(Path(source)):
                results += _parse(content, f"{source}, line {number},")
        else:
            content = parse_json(read_text(Path(source), MAX_CHARACTERS), str(source))
            results += _parse(content, str(source))
    return results
