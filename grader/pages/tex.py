"""Finding the TeX in a cell as Jupyter does, and expanding the macros that the notebook defines."""

import re
from typing import NamedTuple

MAX_MACROS = 200  # in one notebook
MAX_EXPANSIONS = 500  # in one formula, since a macro may call itself
MAX_FORMULA = 20_000  # characters, after expansion

# A dollar sign before a digit closes nothing, or two prices would make a formula of the words between them.
# Code and escapes are matched only so that a dollar sign inside them opens nothing. No formula spans a blank line.
INSIDE = r"(?:\\.|[^\\\n]|\n(?![ \t]*\n))"
FORMULA = re.compile(
    rf"""^[ ]{{0,3}}(?P<fence>```+|~~~+)[^`\n]*\n.*?(?:^[ ]{{0,3}}(?P=fence)|\Z)
    | (?<!`)(?P<ticks>`++)[^\n]*?(?<!`)(?P=ticks)(?!`)
    | \$\$(?P<block>.+?)\$\$
    | \\\\\[(?P<bracketed>{INSIDE}+?)\\\\\]
    | \\\\\((?P<parenthesised>{INSIDE}+?)\\\\\)
    | (?P<environment>\\begin\{{(?P<name>[a-zA-Z]+\*?)\}}.*?\\end\{{(?P=name)\}})
    | \\[\\$`]
    | \$(?P<inline>(?>(?:\\text\{{[^{{}}]*\}}|(?!\$){INSIDE})+))\$(?!\d)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
DEFINITION = re.compile(
    r"\\(?P<command>(?:new|renew|provide)command\*?|DeclareMathOperator\*?|def)\s*+\{?\s*+(?P<name>\\[a-zA-Z]+)\s*+\}?"
    r"\s*+(?:\[(?P<count>\d)\]\s*+(?:\[(?P<default>[^][]*)\])?|(?P<parameters>(?:#\d){1,9}))?"
)
COMMAND = re.compile(r"\\(?:[a-zA-Z]+|.)", re.DOTALL)
TOKEN = re.compile(r"\\(?:[a-zA-Z]+|.)|\S", re.DOTALL)
OPTION = re.compile(r"\s*\[([^][]*)\]")


class Macro(NamedTuple):
    body: str
    parameters: int = 0
    default: str | None = None  # for the first parameter, where that is optional


Macros = tuple[tuple[str, Macro], ...]  # hashable, so that a class can share rendered cells


class Formula(NamedTuple):
    tex: str
    is_block: bool


def formula_in(match: re.Match[str]) -> Formula | None:
    """For a match of `FORMULA`."""
    if tex := match["block"] or match["bracketed"] or match["environment"]:
        return Formula(re.sub(r"\n {0,3}>(?= )", "\n", tex) if _is_quoted(match) else tex, is_block=True)
    if tex := match["inline"] or match["parenthesised"]:
        return Formula(tex, is_block=False)
    return None


def _is_quoted(match: re.Match[str]) -> bool:
    line_start = match.string.rfind("\n", 0, match.start()) + 1
    return match.string[line_start : match.start()].lstrip().startswith(">")


def macros_after(markdown: str, before: Macros) -> Macros:
    """A definition holds for the cells below it too."""
    if not DEFINITION.search(markdown):
        return before
    macros = dict(before)
    for match in FORMULA.finditer(markdown):
        if formula := formula_in(match):
            take_definitions(formula.tex, macros)
    return tuple(macros.items())


def take_definitions(tex: str, macros: dict[str, Macro]) -> str:
    """Moves the formula's definitions into `macros`, and returns the rest of it."""
    while match := DEFINITION.search(tex):
        body, end = _argument(tex, match.end())
        if match["command"].startswith("Declare"):
            star = "*" if match["command"].endswith("*") else ""
            body = rf"\operatorname{star}{{{body}}}"
        parameters = int(match["count"] or 0) or (match["parameters"] or "").count("#")
        if len(macros) < MAX_MACROS:
            macros[match["name"]] = Macro(body, parameters, match["default"])
        tex = tex[: match.start()] + tex[end:]
    return tex


def expand(tex: str, macros: dict[str, Macro]) -> str:
    """Raises ValueError if that has no end."""
    position = expansions = 0
    while macros and (match := COMMAND.search(tex, position)):
        position = match.end()
        if macro := macros.get(match[0]):
            body, end = _call(macro, tex, position)
            tex, position = f"{tex[: match.start()]} {body} {tex[end:]}", match.start()
            expansions += 1
            if expansions > MAX_EXPANSIONS or len(tex) > MAX_FORMULA:
                raise ValueError("the macros expand too far")
    return tex


def _call(macro: Macro, tex: str, position: int) -> tuple[str, int]:
    """The macro's body with the arguments that stand at `position`, and where they end."""
    arguments = []
    if macro.default is not None:
        option = OPTION.match(tex, position)
        arguments.append(option[1] if option else macro.default)
        position = option.end() if option else position
    while len(arguments) < macro.parameters:
        argument, position = _argument(tex, position)
        arguments.append(argument)
    if macro.body.count("#") * max(map(len, arguments), default=0) > MAX_FORMULA:
        raise ValueError("the macros expand too far")
    by_name = {f"#{number}": argument for number, argument in enumerate(arguments, 1)}

    def filled(match: re.Match[str]) -> str:
        gap = f"{match[1]} " if match[1] else ""  # or the argument would lengthen the command's name
        return gap + by_name.get(match[2], match[2])

    return re.sub(r"(\\[a-zA-Z]+)?(#\d)", filled, macro.body), position


def _argument(tex: str, position: int) -> tuple[str, int]:
    """One token or what a pair of braces holds, and where it ends."""
    depth = start = 0
    for token in TOKEN.finditer(tex, position):
        if token[0] == "{":
            start = start or token.end()
            depth += 1
        elif depth == 0:
            return token[0], token.end()
        elif token[0] == "}":
            depth -= 1
            if depth == 0:
                return tex[start : token.start()], token.end()
    return "", len(tex)
