"""Which lines of a cell belong together. Unlike Python's parser, it reads magics and unfinished code too."""

import re

STRING_OR_COMMENT = re.compile(
    "|".join(
        [
            r"#[^\n]*",
            r'"""(?:\\.|[^\\])*?"""',
            r"'''(?:\\.|[^\\])*?'''",
            r'"(?:\\.|[^\\"\n])*"',
            r"'(?:\\.|[^\\'\n])*'",
        ]
    ),
    re.DOTALL,
)
LATER_CLAUSE = re.compile(r"\s*(?:elif|else|except|finally)\b")


class Lines:
    """Lines count from 0."""

    def __init__(self, source: str) -> None:
        self.comments: dict[int, str] = {}

        def blanked(match: re.Match[str]) -> str:
            if match[0].startswith("#"):
                self.comments[source.count("\n", 0, match.start())] = match[0]
                return ""
            return "(" + "\n" * match[0].count("\n") + ")"

        self.code = STRING_OR_COMMENT.sub(blanked, source).split("\n")  # each string is a pair of brackets
        self._logical: list[range] = []
        start = depth = 0
        for index, line in enumerate(self.code):
            depth = max(depth + _opened(line), 0)
            goes_on = depth or line.rstrip().endswith("\\")
            if not goes_on or index == len(self.code) - 1:
                self._logical += [range(start, index + 1)] * (index + 1 - start)
                start = index + 1

    def logical(self, index: int) -> range:
        """The lines that brackets, strings and backslashes join to this one."""
        return self._logical[index]

    def statement(self, index: int) -> range:
        """The same, with any block that they open."""
        head = self.logical(index)
        indent, stop = self._indent(head.start), head.stop
        is_decorator = self.code[head.start].lstrip().startswith("@")
        if is_decorator and stop < len(self.code):
            return range(head.start, self.statement(stop).stop)
        if not self.code[stop - 1].rstrip().endswith(":"):
            return head
        for later in range(head.stop, len(self.code)):
            if later < stop or not self.code[later].strip():
                continue
            is_clause = self._indent(later) == indent and LATER_CLAUSE.match(self.code[later])
            if self._indent(later) <= indent and not is_clause:
                break
            stop = self.logical(later).stop
        return range(head.start, stop)

    def rest_of_block(self, index: int) -> range:
        """From an indented comment to the last statement that is indented as far."""
        stop = index + 1
        for later in range(stop, len(self.code)):
            if later >= stop and self.code[later].strip():
                if self._indent(later) < self._indent(index):
                    break
                stop = self.logical(later).stop
        return range(index, stop)

    def is_item(self, index: int) -> bool:
        """Whether a line inside brackets holds whole items, and no part of one that began above."""
        before, line = self.code[index - 1].rstrip(), self.code[index].rstrip()
        is_last = self.code[index + 1].lstrip().startswith((")", "]", "}"))
        return before.endswith((",", "(", "[", "{")) and not _opened(line) and (line.endswith(",") or is_last)

    def _indent(self, index: int) -> int:
        return len(self.code[index]) - len(self.code[index].lstrip())


def _opened(line: str) -> int:
    return sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
