"""The arguments of a call, spelt as Python that needs only their own libraries."""

import ast
import datetime
import decimal
import fractions
import functools
import json
import math
import sys
import textwrap
import types
import zoneinfo
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from grader.checks.source.callables import home_of, is_authors, source_of

NUMPY, PANDAS = "numpy as np", "pandas as pd"
INFERRED = ("int64", "float64", "bool", "str")  # types that a list of values gets by itself


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


class Speller:
    """Gives expressions, and gathers the lines that must run before them. Raises ValueError where it cannot."""

    def __init__(self, taken: Collection[str] = (), around: Collection[tuple[str, object]] = ()) -> None:
        self.imports: set[str] = set()  # each as it follows the word `import`
        self.definitions: list[str] = []
        self._taken = {"np", "pd", *taken}
        self._around = around  # the functions whose definitions these lines stand in, with their names
        self._defined: dict[object, str] = {}

    def spell(self, value: Any) -> str:
        pandas = sys.modules.get("pandas")
        if pandas and (text := self._pandas(pandas, value)):
            self.imports.add(PANDAS)
            return text
        if isinstance(value, np.ndarray | np.generic | np.random.Generator):
            self.imports.add(NUMPY)
            return self._numpy(value)
        if (torch := sys.modules.get("torch")) and torch.is_tensor(value):
            options = f"dtype={value.dtype}" + ", requires_grad=True" * value.requires_grad
            return self._from("torch", f"tensor({self.spell(value.tolist())}, {options})")
        if is_authors(value):
            return self._function(value)
        if home := home_of(value):
            return self._from(home, value.__name__)
        return self._standard(value)

    def _all(self, values: Iterable[Any]) -> str:
        return ", ".join(map(self.spell, values))

    def _from(self, module: str, name: str) -> str:
        self.imports.add(NUMPY if module == "numpy" else module)
        return f"{'np' if module == 'numpy' else module}.{name}"

    def _standard(self, value: Any) -> str:
        match value:
            case str():
                return quoted(value)
            case float() if not math.isfinite(value):
                return f'float("{value}")'
            case int() if value.bit_length() > 10_000:  # Python refuses to read more than 4300 decimal digits
                return hex(value)
            case None | int() | float() | complex() | bytes() | range():
                return repr(value)
            case list():
                return f"[{self._all(value)}]"
            case tuple() if type(value) is tuple:
                comma = "," if len(value) == 1 else ""
                return f"({self._all(value)}{comma})"
            case set() | frozenset():
                return f"{type(value).__name__}([{', '.join(sorted(map(self.spell, value)))}])"
            case dict():
                entries = ", ".join(f"{self.spell(key)}: {self.spell(item)}" for key, item in value.items())
                return f"{{{entries}}}" if type(value) is dict else self._other_dict(value, f"{{{entries}}}")
            case datetime.date() | datetime.time() | datetime.timedelta():
                self.imports.add("datetime")
                if isinstance(getattr(value, "tzinfo", None), zoneinfo.ZoneInfo):
                    self.imports.add("zoneinfo")
                return repr(value)
            case decimal.Decimal() | fractions.Fraction():
                return self._from(type(value).__module__, repr(value))
            case functools.partial():
                parts = self._all([value.func, *value.args])
                return self._from("functools", f"partial({parts}, **{self.spell(value.keywords)})")
        raise ValueError(f"a {type(value).__name__} cannot be spelt")

    def _other_dict(self, value: Any, entries: str) -> str:
        factory = f"{self.spell(value.default_factory)}, " if hasattr(value, "default_factory") else ""
        return f"{self.spell(type(value))}({factory}{entries})"

    def _numpy(self, value: Any) -> str:
        if isinstance(value, np.random.Generator) or type(value) not in (np.ndarray, value.dtype.type):
            raise ValueError(f"a {type(value).__name__} cannot be spelt")
        if value.dtype.names:
            raise ValueError("a structured array cannot be spelt")
        items = self.spell((value.astype(str) if value.dtype.kind == "M" else value).tolist())
        is_inferred = value.size and (value.dtype.name in INFERRED or value.dtype.kind == "U")
        text = f"np.array({items})" if is_inferred else f"np.array({items}, {quoted(str(value.dtype))})"
        if isinstance(value, np.generic):
            return f"{text}[()]"
        return text if value.size else f"{text}.reshape({value.shape})"

    def _pandas(self, pd: Any, value: Any) -> str:
        match value:
            case pd.DataFrame():
                return self._table(pd, value)
            case pd.Series():
                return f"pd.Series({self._column(pd, value)}{self._index(pd, value)}{self._name(value)})"
            case pd.MultiIndex():
                levels = [value.get_level_values(level) for level in range(value.nlevels)]
                return f"pd.MultiIndex.from_arrays({self.spell(levels)})"
            case pd.DatetimeIndex() if value.freq:
                frequency = "infer" if len(value) > 2 else value.freqstr  # its name differs between versions
                return f'pd.DatetimeIndex({self._column(pd, value)}, freq="{frequency}"{self._name(value)})'
            case pd.Index():
                return f"pd.Index({self._column(pd, value)}{self._name(value)})"
            case pd.Timestamp():
                zone = f".tz_convert({quoted(str(value.tz))})" if value.tz else ""
                return f"pd.Timestamp({quoted(str(value))}){zone}"
            case pd.Timedelta() | pd.Period():
                return f"pd.{value!r}"
        if value is pd.NA:
            return "pd.NA"
        return "pd.NaT" if value is pd.NaT else ""

    def _table(self, pd: Any, table: Any) -> str:
        if not table.columns.is_unique:
            raise ValueError("a column's name stands twice")
        columns = ", ".join(f"{self.spell(title)}: {self._column(pd, column)}" for title, column in table.items())
        titles = f".rename_axis(columns={self.spell(list(table.columns.names))})" if any(table.columns.names) else ""
        return f"pd.DataFrame({{{columns}}}{self._index(pd, table)}){titles}"

    def _column(self, pd: Any, values: Any) -> str:
        kind = str(values.dtype)
        if kind == "category":
            items, categories = self.spell(values.tolist()), self.spell(values.dtype.categories.tolist())
            return f"pd.Categorical({items}, {categories}, ordered={values.dtype.ordered})"
        if kind.startswith("datetime64") and not values.array.tz:
            return f'pd.to_datetime({self.spell([str(each) for each in values])}, format="ISO8601")'
        items = self.spell(values.tolist())
        if kind in ("str", "object") or (kind in INFERRED and len(values)):
            return items
        return f"pd.Series({items}, dtype={quoted(kind)}).array"

    def _index(self, pd: Any, value: Any) -> str:
        is_default = value.index.name is None and value.index.equals(pd.RangeIndex(len(value)))
        return "" if is_default else f", index={self.spell(value.index)}"

    def _name(self, value: Any) -> str:
        return "" if value.name is None else f", name={self.spell(value.name)}"

    def _function(self, function: types.FunctionType) -> str:
        if function in self._defined:
            return self._defined[function]
        source = source_of(function)
        node, own_name = source.node, getattr(source.node, "name", "")
        inner = Speller(source.uses, [*self._around, (own_name, function)])
        node.args.defaults = [inner._parsed(default) for default in function.__defaults__ or ()]
        defaults = function.__kwdefaults__ or {}
        node.args.kw_defaults = [
            inner._parsed(defaults[each.arg]) if each.arg in defaults else None for each in node.args.kwonlyargs
        ]
        for name, value in source.uses.items():
            inner._bind(name, value)
        self.imports |= inner.imports
        if not inner.definitions and not own_name:
            return ast.unparse(node)
        if not inner.definitions and own_name not in self._taken:
            name, lines = own_name, ast.unparse(node)
        else:  # what it uses stays in a scope of its own, where it clashes with nothing
            maker = f"make_{own_name or 'function'}_{len(self._around)}_{len(self.definitions)}"
            ending = [ast.unparse(node), f"return {own_name}"] if own_name else [f"return {ast.unparse(node)}"]
            body = textwrap.indent("\n".join([*inner.definitions, *ending]), "    ")
            name, lines = f"{maker}()", f"def {maker}():\n{body}"
        self.definitions.append(lines)
        self._taken.add(name)
        self._defined[function] = name
        return name

    def _parsed(self, value: Any) -> ast.expr:
        return ast.parse(self.spell(value), mode="eval").body

    def _bind(self, name: str, value: Any) -> None:
        if isinstance(value, types.ModuleType):
            self.imports.add(name if name == value.__name__ else f"{value.__name__} as {name}")
        elif not any(name == known and value is function for known, function in self._around):
            self._taken.discard(name)
            if (text := self.spell(value)) != name:
                self.definitions.append(f"{name} = {text}")
            self._taken.add(name)
