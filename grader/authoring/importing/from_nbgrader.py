"""An assignment's folder in nbgrader's source/."""

import json
import re
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from grader.authoring.importing.nbgrader_config import DELIMITERS, settings_for
from grader.authoring.importing.source import Source, requirement_lines, some
from grader.course.lessons import nbgrader
from grader.course.lessons.reading import read_cells
from grader.course.settings import SETTINGS, Settings, as_text
from grader.errors import GradeError
from grader.files import read_tree
from grader.limits import Limits

JUPYTEXT_HEADER = re.compile(rb"(?m)^#?\s*jupytext:")


def is_nbgraders(folder: Path) -> bool:
    return any(nbgrader.is_nbgrader(read_cells(path)) for path in folder.glob("[!.]*.[iI][pP][yY][nN][bB]"))


def refusal(folder: Path) -> GradeError:
    """For a folder of neither tool."""
    texts = [path for path in sorted(folder.glob("*")) if path.suffix in (".md", ".py") and path.is_file()]
    if paired := [path for path in texts if JUPYTEXT_HEADER.search(path.read_bytes())]:
        return GradeError(f"{paired[0]} is a Jupytext file. Run `jupytext --to ipynb` on it, and import again.")
    advice = "Name one assignment, such as source/ps1."
    return GradeError(f"{folder} holds no notebook with nbgrader's cells, and no tests of otter's. {advice}")


def nbgrader_source(folder: Path) -> Source:
    source, config = Source(folder.resolve().name, folder), settings_for(folder.resolve())

    def is_released(name: str, content: bytes) -> bool:
        is_included = any(fnmatch(Path(name).name, pattern) for pattern in config["include"])
        is_ignored = any(fnmatch(part, pattern) for part in Path(name).parts for pattern in config["ignore"])
        return is_included and not is_ignored and len(content) <= 1000 * config["max_file_size"]

    left_out = [path.name for path in folder.glob(".*") if path.name not in (".ipynb_checkpoints", ".DS_Store")]
    linked = {f"{link.name}/{name}": each for link in _links(folder) for name, each in read_tree(link).items()}
    for name, content in (read_tree(folder) | linked).items():
        if not name.lower().endswith(".ipynb"):
            source.files[f"{'data' if is_released(name, content) else 'private'}/{name}"] = content
        elif "/" in name or not is_released(name, content):
            left_out.append(name)
        elif nbgrader.is_released(read_cells(folder / name)):
            raise GradeError(
                f"{folder / name} is nbgrader's copy for students, which lacks the solutions. Import from source/."
            )
        else:
            source.add(place := f"solution/{Path(name).stem}.ipynb", folder / name)
            source.files[place] = _with_usual_markers(content, config)
    source.requirements = requirement_lines(source.files.get("data/requirements.txt", b""))
    if left_out:
        source.remarks.append(f"Left out: {some(sorted(left_out))}.")
    if (settings := _settings(config, source.name)) != Settings():
        source.files[SETTINGS] = as_text(settings)
    return source


def _links(folder: Path) -> list[Path]:
    """To folders, such as the course's data. nbgrader copies what they lead to."""
    links = (path for path in folder.glob("[!.]*") if path.is_symlink() and path.is_dir())
    return [link for link in links if not folder.resolve().is_relative_to(link.resolve())]


def _settings(config: dict[str, Any], name: str) -> Settings:
    """A timeout of -1 stands for none at all, and then a cell may take the whole notebook's time."""
    timeout = config["timeout"]
    if timeout is not None and not isinstance(timeout, int | float):
        raise GradeError(f"nbgrader's timeout must be a number, and not {timeout!r}.")
    seconds = Limits().notebook_seconds if timeout is not None and timeout <= 0 else timeout
    return Settings(seconds, list(config["exclude_overwriting"].get(name, [])))


def _with_usual_markers(notebook: bytes, config: dict[str, Any]) -> bytes:
    own = {config[name]: usual for name, usual in DELIMITERS.items() if usual not in config[name]}
    if not own:
        return notebook
    parsed = json.loads(notebook)
    for cell in parsed["cells"]:
        cell["source"] = "".join(cell["source"])
        for theirs, usual in own.items():
            cell["source"] = re.sub(rf"(?m)^([ \t]*).*{re.escape(theirs)}.*", rf"\1### {usual}", cell["source"])
    return json.dumps(parsed, indent=1, ensure_ascii=False).encode()
