"""Write docs/api.md from the signatures and docstrings of the Python API.

python scripts/reference.py
"""

import ast
import inspect
import textwrap
from pathlib import Path

import backchannel

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
OPENING = """# Python API

Every command is a function of `backchannel`. This page holds their docstrings, which `help()` and editors show too.
Bad input raises `InputError`. These arguments mean the same everywhere:

| Argument | Is |
| --- | --- |
| `data` | A [data set's name](data.md), or a file or folder of your own |
| `agent`, `init` | An agent, or whatever `load_agent` takes |
| `out` | The file or folder to write. It appears only when it is whole. |
| `force` | Whether to replace an earlier output. Inputs, and files that Backchannel didn't write, are never replaced. |
| `seed` | The same seed gives the same result |
| `threads` | How many to use. By default, one a core. |
| `device` | `cpu` or `cuda` |
| `progress` | Whether to show progress on a terminal |
"""


def definition(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def call(name, function):
    """Without the types, which editors show, and with the values of named defaults."""
    parameters = [own for own in inspect.signature(function).parameters.values() if own.name not in ("self", "cls")]
    return name + str(inspect.Signature([own.replace(annotation=own.empty) for own in parameters]))


def docstring(thing):
    return ast.get_docstring(definition(thing)) or ""


def describe_function(name, function):
    signature = textwrap.fill(call(name, function), 110, initial_indent=" " * 4, subsequent_indent=" " * 8)
    return f"### {name}\n\n{signature}\n\n{docstring(function)}\n"


def members(kind):
    """A class's own fields and methods, each with the docstring that follows or opens it."""
    body = definition(kind).body
    for node, following in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            is_described = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            yield node.target.id, following.value.value if is_described else ""
        elif isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
            method = inspect.getattr_static(kind, node.name)
            is_called = inspect.isfunction(method)
            yield call(node.name, method) if is_called else node.name, ast.get_docstring(node) or ""


def describe_class(name, kind):
    parts = [f"### {name}"]
    if any(isinstance(node, ast.FunctionDef) and node.name == "__init__" for node in definition(kind).body):
        parts.append(f"    {call(name, kind.__init__)}")
    parts.append(docstring(kind))
    own = list(members(kind))
    described = [f"- `{member}`: {' '.join(text.split())}" for member, text in own if text]
    others = [f"`{member}`" for member, text in own if not text]
    if others:
        described.append(f"- {'Also ' if described else ''}{', '.join(others)}")
    return "\n\n".join(filter(None, [*parts, "\n".join(described)])) + "\n"


def public(test):
    return {name: thing for name in sorted(backchannel.__all__) if test(thing := getattr(backchannel, name))}


def page():
    functions = [describe_function(*pair) for pair in public(inspect.isroutine).items()]
    classes = [describe_class(*pair) for pair in public(inspect.isclass).items()]
    return "\n".join([OPENING, "## Functions\n", *functions, "## Classes\n", *classes])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
