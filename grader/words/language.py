"""The language in which students are addressed. English is the source, and reads no catalogue."""

import functools
import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import TYPE_CHECKING

from grader.errors import GradeError

if TYPE_CHECKING:
    from babel.messages import Catalog

ENGLISH = "en"
CATALOGUES = Path(__file__).with_name("locale")
LANGUAGES = [ENGLISH, *sorted(path.stem for path in CATALOGUES.glob("*.po"))]
COURSE_SETTINGS = "reference/course.toml"
FULL_WIDTH_STOPS = ("。", "！", "？")  # no space follows these


@dataclass(frozen=True)
class Voice:
    language: str = ENGLISH
    ours: NullTranslations = field(default_factory=NullTranslations)
    authors: Mapping[str, str] = field(default_factory=dict)  # one assignment's own translations


IN_ENGLISH = Voice()
_voice = ContextVar("voice", default=IN_ENGLISH)


@contextmanager
def speaking(language: str, authors: Mapping[str, str] | None = None) -> Iterator[None]:
    token = _voice.set(IN_ENGLISH if language == ENGLISH else Voice(language, _ours(language), authors or {}))
    try:
        yield
    finally:
        _voice.reset(token)


def spoken() -> str:
    return _voice.get().language


def gettext(text: str) -> str:
    """One of our own texts."""
    return text and _voice.get().ours.gettext(text)


def ngettext(singular: str, plural: str, count: int) -> str:
    return _voice.get().ours.ngettext(singular, plural, count)


def translated(text: str) -> str:
    """One of the assignment's texts, such as a hint. What its catalogue lacks stays as the author wrote it."""
    return _voice.get().authors.get(text, text)


def joined(sentences: Iterable[str]) -> str:
    text = ""
    for sentence in filter(None, sentences):
        needs_space = text and not text.endswith(FULL_WIDTH_STOPS)
        text += f" {sentence}" if needs_space else sentence
    return text


def course_language(course: Path) -> str | None:
    path = course / COURSE_SETTINGS
    if not path.exists():
        return None
    import tomllib

    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise GradeError(f'{path} cannot be read: {error}. It should hold a line such as language = "ja".') from None
    if unknown := sorted(settings.keys() - {"language"}):
        raise GradeError(f"{path} sets {unknown[0]}, but the only setting is language.")
    if settings.get("language", ENGLISH) not in LANGUAGES:
        raise GradeError(f"{path} sets the language {settings['language']}. Choose from: {', '.join(LANGUAGES)}.")
    return settings.get("language")


def chosen_language(option: str | None, course: Path, otherwise: str = ENGLISH) -> str:
    return option or course_language(course) or otherwise


def assignment_texts(folder: Path, language: str) -> dict[str, str]:
    """The finished translations in the assignment's own catalogue, if it has one."""
    path = folder / f"{language}.po"
    return _texts(path, path.read_bytes()) if language != ENGLISH and path.exists() else {}


@functools.cache
def _texts(path: Path, content: bytes) -> dict[str, str]:
    finished = (message for message in _parsed(path, content) if message.id and message.string and not message.fuzzy)
    return {str(message.id): str(message.string) for message in finished if not message.pluralizable}


@functools.cache
def _ours(language: str) -> GNUTranslations:
    """Compiled in memory, so that the .po file is the only copy."""
    from babel.messages.mofile import write_mo

    path, compiled = CATALOGUES / f"{language}.po", io.BytesIO()
    write_mo(compiled, _parsed(path, path.read_bytes()))
    return GNUTranslations(io.BytesIO(compiled.getvalue()))


def _parsed(path: Path, content: bytes) -> "Catalog":
    from babel.messages.pofile import PoFileError, read_po

    try:
        return read_po(io.StringIO(content.decode("utf-8-sig")), abort_invalid=True)
    except (PoFileError, ValueError) as error:
        raise GradeError(f"{path} is not a gettext catalogue in UTF-8: {error}") from None
