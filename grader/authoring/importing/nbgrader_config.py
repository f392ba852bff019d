"""The settings of an nbgrader course that decide what students get, and how their work runs."""

import ast
import json
from pathlib import Path
from typing import Any

from traitlets.config.loader import Config, LazyConfigValue

from grader.checks.source.code import Code
from grader.errors import GradeError

DELIMITERS = {
    "begin_solution_delimeter": "BEGIN SOLUTION",
    "end_solution_delimeter": "END SOLUTION",
    "begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "end_test_delimeter": "END HIDDEN TESTS",
    "begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
    "end_mark_scheme_delimeter": "END MARK SCHEME",
}
# These could keep anything from students, in a way that we cannot follow.
REFUSED = {"preprocessors": None, "remove_cell_tags": None, "remove_input_tags": None}
DEFAULTS: dict[str, Any] = {
    "ignore": ["*.pyc", "feedback"],
    "include": ["*"],
    "max_file_size": 100_000,  # kB
    "exclude_overwriting": {},
    "timeout": None,
    **DELIMITERS,
    **REFUSED,
}


def settings_for(folder: Path) -> dict[str, Any]:
    """By their last name, from the nearest configuration above an assignment's folder."""
    paths = [above / f"nbgrader_config.{ending}" for above in folder.parents for ending in ("py", "json")]
    found = [path for path in paths if path.is_file()]
    settings = dict(DEFAULTS)
    for path in (each for each in found if each.parent == found[0].parent):
        for name, value in _stated(path):
            settings[name] = value.get_value(settings[name]) if isinstance(value, LazyConfigValue) else value
            if name in REFUSED and value:
                raise GradeError(f"{path} sets {name}, which may keep things from students, and is not supported.")
            if DEFAULTS[name] is not None and not isinstance(settings[name], type(DEFAULTS[name]) | tuple):
                raise GradeError(f"{path}: {name} must be a {type(DEFAULTS[name]).__name__}.")
    return settings


def _stated(path: Path) -> list[tuple[str, Any]]:
    try:
        config = json.loads(path.read_bytes()) if path.suffix == ".json" else _run(path)
        sections = [each for each in config.values() if isinstance(each, dict)]
    except Exception as error:
        advice = "grade must know what nbgrader kept from students. Write that setting as a plain value."
        raise GradeError(f"{path} cannot be read ({type(error).__name__}: {error}). {advice}") from None
    return [(name, value) for section in sections for name, value in section.items() if name in DEFAULTS]


def _run(path: Path) -> Config:
    """Only what leads to our settings, since the rest may import nbgrader or a hub's own code."""
    nodes = [node for node in ast.parse(path.read_bytes()).body if not _sets_another(node)]
    code = Code({number: ast.unparse(node) for number, node in enumerate(nodes, 1)})
    words = {"c", "load_subconfig", "exec", *DEFAULTS}
    config = Config()
    scope = {"c": config, "get_config": lambda: config, "__file__": str(path)}
    for statement in code.way_to(each for each in code.statements if not words.isdisjoint(each.parsed.words)):
        exec(compile(ast.Module([nodes[statement.cell - 1]], []), path, "exec"), scope)
    return config


def _sets_another(node: ast.stmt) -> bool:
    """Whether it uses the configuration only as in `c.Exchange.root`, and names none of our settings."""
    parts = list(ast.walk(node))
    uses = sum(isinstance(each, ast.Name) and each.id == "c" for each in parts)
    keys = [each.attr for each in parts if isinstance(each, ast.Attribute) and _is_section(each.value)]
    return bool(uses) and len(keys) == uses and not any(key in DEFAULTS or key in ("update", "merge") for key in keys)


def _is_section(node: ast.expr) -> bool:
    return isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "c"
