"""Plain state to JSON and one block of array bytes, and back. docs/storage.md has the format."""

import datetime
import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

_TAG = "$"
_PLAIN_DTYPE = re.compile(r"[<|](?:[biufSU]\d{1,7}|[mM]8\[\w{1,8}\])")


def _zone_name(value: datetime.datetime) -> str | None:
    """A named zone keeps its daylight saving rules; any other is in the text's offset."""
    zone = value.tzinfo
    return getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo's, or pytz's


def _time_fields(value: datetime.datetime) -> list[Any]:
    return [value.isoformat(), _zone_name(value)]


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)


def _datetime(text: str, zone: str | None = None) -> datetime.datetime:
    value = datetime.datetime.fromisoformat(text)
    return value.astimezone(ZoneInfo(zone)) if zone else value


def _random_state(state: Any) -> np.random.RandomState:
    generator = np.random.RandomState(0)
    generator.set_state(state)
    return generator


def _generator(state: Any) -> np.random.Generator:
    kinds = (
        np.random.PCG64,
        np.random.PCG64DXSM,
        np.random.MT19937,
        np.random.Philox,
        np.random.SFC64,
    )
    bits = {kind.__name__: kind for kind in kinds}[state["bit_generator"]](0)
    bits.state = state
    return np.random.Generator(bits)


# Tag: the type, how to take a value apart, and how to put it together. Subclasses come first.
_KINDS: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "float": (float, lambda value: [repr(value)], float),
    "tuple": (tuple | range, list, lambda *items: items),
    "dict": (Mapping, lambda value: [list(pair) for pair in value.items()], lambda *p: dict(p)),
    "bytes": (bytes, lambda value: [value.hex()], bytes.fromhex),
    "missing": (type(pd.NA), lambda value: [], lambda: pd.NA),
    "timestamp": (pd.Timestamp | type(pd.NaT), _time_fields, _timestamp),
    "datetime": (datetime.datetime, _time_fields, _datetime),
    "date": (datetime.date, lambda value: [value.isoformat()], datetime.date.fromisoformat),
    "timedelta": (datetime.timedelta, lambda value: [pd.Timedelta(value).value], pd.Timedelta),
    "period": (pd.Period, lambda value: [str(value), value.freqstr], pd.Period),
    "interval": (pd.Interval, lambda value: [value.left, value.right, value.closed], pd.Interval),
    "decimal": (Decimal, lambda value: [str(value)], Decimal),
    "uuid": (UUID, lambda value: [str(value)], UUID),
    "random_state": (np.random.RandomState, lambda v: [v.get_state(legacy=False)], _random_state),
    "generator": (np.random.Generator, lambda value: [value.bit_generator.state], _generator),
}


def encode(value: Any, block: bytearray, where: str = "state") -> Any:
    """``value`` as JSON data. Its arrays are appended to ``block``."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    is_finite = isinstance(value, float) and math.isfinite(value)
    if value is None or isinstance(value, str | int) or is_finite:
        return value
    if isinstance(value, np.ndarray | np.generic):
        return _encode_array(np.asarray(value), block, where)
    if isinstance(value, list):
        return [encode(item, block, where) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) and key != _TAG for key in value):
        return {key: encode(item, block, key) for key, item in value.items()}
    for tag, (kind, take_apart, _) in _KINDS.items():
        if isinstance(value, kind):
            return {_TAG: tag, "of": encode(take_apart(value), block, where)}
    raise TypeError(f"{where} holds a {type(value).__name__}")


def decode(data: Any, block: bytes) -> Any:
    """The inverse of ``encode``. It builds only the types listed in this module."""
    if isinstance(data, list):
        return [decode(item, block) for item in data]
    if not isinstance(data, dict):
        return data
    if _TAG not in data:
        return {key: decode(item, block) for key, item in data.items()}
    if data[_TAG] == "array":
        if not _PLAIN_DTYPE.fullmatch(data["dtype"]) or min(data["shape"], default=0) < 0:
            raise ValueError("an array has an unsupported type or shape")
        flat = np.frombuffer(block, data["dtype"], math.prod(data["shape"]), data["offset"])
        return flat.reshape(data["shape"]).copy()[()]
    if data[_TAG] == "objects":
        return np.fromiter(decode(data["of"], block), object).reshape(data["shape"])
    return _KINDS[data[_TAG]][2](*decode(data["of"], block))


def _encode_array(array: np.ndarray, block: bytearray, where: str) -> dict[str, Any]:
    if array.dtype.kind in "OT":
        items = encode(array.ravel().tolist(), block, where)
        return {_TAG: "objects", "shape": list(array.shape), "of": items}
    dtype, offset = array.dtype.newbyteorder("<"), len(block)
    block += array.astype(dtype).tobytes()
    return {_TAG: "array", "dtype": dtype.str, "shape": list(array.shape), "offset": offset}
