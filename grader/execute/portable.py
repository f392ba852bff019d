"""Pickles that other versions of NumPy and pandas can load.

Their own pickles name private modules and layouts, which change. These call only public constructors.
An author's functions travel as source.
"""

import ast
import importlib
import io
import pickle
import sys
import types
from typing import Any

import numpy as np

from grader.checks.source.callables import home_of, is_authors, source_of

PROTOCOL = 5  # the newest that Python 3.10 reads
Array = np.ndarray[Any, Any]


def dumps(value: object, *, same_libraries: bool = False) -> bytes:
    buffer = io.BytesIO()
    pickler = _FunctionPickler if same_libraries else _Pickler
    pickler(buffer, PROTOCOL).dump(value)
    return buffer.getvalue()


class _FunctionPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):  # one that a function uses
            return importlib.import_module, (value.__name__,)
        if isinstance(value, np.ufunc) and (home := home_of(value)):
            return getattr, (sys.modules[home], value.__name__)
        if not is_authors(value):
            return NotImplemented
        source = source_of(value)
        text = ast.unparse(source.node)
        arguments = (text, source.node.name) if isinstance(source.node, ast.FunctionDef) else (f"_ = {text}", "_")
        # What it uses comes second, as that may be the function itself.
        return _function, arguments, (source.uses, value.__defaults__, value.__kwdefaults__), None, None, _furnish


def _function(text: str, name: str) -> Any:
    scope: dict[str, Any] = {}
    exec(text, scope)
    return scope.pop(name)


def _furnish(function: types.FunctionType, state: tuple[dict[str, Any], Any, Any]) -> None:
    uses, function.__defaults__, function.__kwdefaults__ = state
    function.__globals__.update(uses)


class _Pickler(_FunctionPickler):
    def reducer_override(self, value: Any) -> Any:
        recipe = _numpy_recipe(value)
        if recipe is None and (pandas := sys.modules.get("pandas")):
            recipe = _pandas_recipe(pandas, value)
        return recipe or super().reducer_override(value)


def _numpy_recipe(value: Any) -> Any:
    if isinstance(value, np.generic):
        return _scalar, (np.asarray(value),)
    if isinstance(value, np.random.Generator):
        return _generator, (value.bit_generator.state,)
    if not isinstance(value, np.ndarray):
        return None
    if isinstance(value, np.ma.MaskedArray):
        return _masked, (value.data, np.ma.getmaskarray(value))
    if type(value) is not np.ndarray:
        return _view, (np.asarray(value), type(value).__name__)
    if value.dtype.hasobject:
        return _objects, (value.ravel().tolist(), value.shape, value.dtype.descr if value.dtype.names else object)
    buffer = io.BytesIO()
    np.save(buffer, value, allow_pickle=False)
    return _array, (buffer.getvalue(),)


def _array(content: bytes) -> Any:
    return np.load(io.BytesIO(content))


def _scalar(array: Array) -> Any:
    return array[()]


def _masked(data: Array, mask: Array) -> Any:
    return np.ma.masked_array(data, mask)


def _view(array: Array, kind: str) -> Any:
    return array.view(getattr(np, kind, np.ndarray))  # a matrix or a recarray


def _objects(items: list[Any], shape: tuple[int, ...], dtype: Any) -> Array:
    array = np.empty(len(items), dtype)
    for position, item in enumerate(items):  # one by one, or lists would become another axis
        array[position] = item
    return array.reshape(shape)


def _generator(state: dict[str, Any]) -> np.random.Generator:
    bits = getattr(np.random, state["bit_generator"])()
    bits.state = state
    return np.random.Generator(bits)


def _pandas_recipe(pd: Any, value: Any) -> Any:
    match value:
        case pd.DataFrame():
            columns = [column.reset_index(drop=True) for _, column in value.items()]
            return _table, (columns, value.index, value.columns)
        case pd.Series():
            return _call("Series", **_contents(value), index=value.index, name=value.name)
        case pd.RangeIndex():
            return _call("RangeIndex", value.start, value.stop, value.step, name=value.name)
        case pd.MultiIndex():
            return _call("MultiIndex", list(value.levels), list(value.codes), names=list(value.names))
        case pd.DatetimeIndex() | pd.TimedeltaIndex():
            frequency = "infer" if value.freq else None  # its name differs between versions
            return _call(type(value).__name__, _contents(value)["data"], freq=frequency, name=value.name)
        case pd.Index():
            return _call("Index", **_contents(value), name=value.name, tupleize_cols=False)
        case pd.Categorical():
            return _categorical, (value.codes, value.categories, value.ordered)
        case pd.api.extensions.ExtensionArray():
            return _call("array", list(value), dtype=None if _is_default_text(value) else str(value.dtype))
        case pd.Timestamp():
            return _timestamp, (value.asm8, value.tz)
        case pd.Timedelta():
            return _call("Timedelta", value.asm8)
        case pd.Period():
            return _call("Period", ordinal=value.ordinal, freq=value.freqstr)
        case pd.Interval():
            return _call("Interval", value.left, value.right, value.closed)
    if value is pd.NA or value is pd.NaT:
        return _constant, ("NA" if value is pd.NA else "NaT",)
    return None


def _is_default_text(values: Any) -> bool:
    return str(values.dtype) == "str"  # pandas 3's, which pandas 2 holds as objects


def _contents(values: Any) -> dict[str, Any]:
    """Those of a Series or an Index. Text gets whichever type the receiving pandas gives it."""
    if _is_default_text(values):
        return {"data": values.to_numpy(dtype=object)}
    if isinstance(values.dtype, np.dtype):
        return {"data": values.to_numpy(), "dtype": str(values.dtype)}
    return {"data": values.array}


def _call(constructor: str, *arguments: Any, **options: Any) -> Any:
    return _construct, (constructor, arguments, options)


def _constant(name: str) -> Any:
    import pandas

    return getattr(pandas, name)


def _construct(constructor: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return _constant(constructor)(*arguments, **options)


def _table(columns: list[Any], index: Any, titles: Any) -> Any:
    table = _constant("DataFrame")(dict(enumerate(columns)), index=range(len(index)))  # titles and labels may repeat
    table.index, table.columns = index, titles
    return table


def _categorical(codes: Array, categories: Any, ordered: bool) -> Any:
    return _constant("Categorical").from_codes(codes, categories, ordered)


def _timestamp(moment: np.datetime64, zone: Any) -> Any:
    stamp = _constant("Timestamp")(moment)
    return stamp.tz_localize("UTC").tz_convert(zone) if zone else stamp
