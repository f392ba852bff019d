"""The source of some of our functions, with all of ours that they use, as the body of one function."""

import ast
import builtins
import functools
import textwrap
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

from grader.checks.source import bindings
from grader.course.lessons.modules import lines_of

PACKAGE = "grader."
# Python's own, and not what this process has added, such as `_`.
BUILT_IN = {each.__name__ for each in vars(builtins).values() if getattr(each, "__module__", "") == "builtins"}


@functools.cache
def _module(name: str) -> tuple[list[str], dict[str, list[ast.stmt]]]:
    """Its lines, and the statements that bind each of its names."""
    spec = find_spec(name)
    assert spec and spec.origin
    text = Path(spec.origin).read_text(encoding="utf-8")
    by_name = defaultdict(list)
    for statement in ast.parse(text).body:
        for bound in bindings.bound(statement):
            by_name[bound].append(statement)
    return text.splitlines(), by_name


@functools.cache
def bundled(module: str, *names: str) -> str:
    """Each definition follows those that it uses. A student's own `list` or `sum` cannot disturb them."""
    imports, definitions, homes = set[str](), list[str](), dict[str, str]()

    def add(module: str, name: str) -> None:
        lines, by_name = _module(module)
        statements = by_name.get(name, [])
        match statements[:1]:
            case []:
                imports.update([f"from builtins import {name}"] if name in BUILT_IN else [])
            case [ast.ImportFrom(module=str(source))] if source.startswith(PACKAGE):
                add(source, name)
            case [ast.ImportFrom(module=source)]:
                imports.add(f"from {source} import {name}")
            case [ast.Import() as statement]:
                imports.add(ast.unparse(statement))
            case _ if name in homes:
                assert homes[name] == module, f"{homes[name]} and {module} both define {name}"
            case _:
                homes.update({each: module for statement in statements for each in bindings.bound(statement)})
                for each in statements:
                    for used in sorted({node.id for node in ast.walk(each) if isinstance(node, ast.Name)}):
                        add(module, used)
                    definitions.append("\n".join(filter(None, (lines[index] for index in lines_of(each)))))

    for name in names:
        add(module, name)
    own = sorted(line.rpartition(" ")[2] for line in imports if line.startswith("from builtins "))
    imports = {line for line in imports if not line.startswith("from builtins ")}
    return textwrap.indent(
        "\n".join([f"from builtins import {', '.join(own)}", *sorted(imports), *definitions]), "    "
    )
