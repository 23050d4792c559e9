"""A command's settings as a Struct: flags, then a TOML file with the same names, then defaults.

A field's `Meta(description=...)` completes the sentence "It must be ...". A field that is a Struct,
or a dict of them, is a table in the file. A field that is a list also takes a single item.
"""

import os
import re
import tomllib
from collections.abc import Callable, Collection, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
lazy import difflib

import msgspec
from msgspec import Meta, Struct, inspect

from dlsm_live.errors import UsageError
from dlsm_live.small_files import read_small_text

_LONGEST_VALUE_LINES = 2000

Text = Annotated[str, Meta(max_length=4096, pattern="^[^\\0]+$")]


@dataclass(frozen=True)
class IsPath:
    """In a field's `Annotated`: a path in the file starts from the file's folder."""

    unless: Container[str] = ()


@dataclass(frozen=True)
class FromText:
    """In a field's `Annotated`: text goes through this function before it is checked."""

    convert: Callable[[str], Any]


def load[S: Struct](
    kind: type[S], file: Path | None, flags: Mapping[str, Any], *, one_choice: Collection[str] = ()
) -> S:
    """`flags` holds only the options that were given. Raises UsageError.

    A flag for any of the fields in `one_choice` replaces what the file says of them all.
    """
    fields = _fields(kind)
    from_flags = {
        key: _value(fields[key], value, f"--{key.replace('_', '-')}", None)
        for key, value in flags.items()
    }
    from_file = _table(kind, _read(file), f"{file}: ", file.parent) if file else {}
    if from_flags.keys() & one_choice:
        from_file = {key: value for key, value in from_file.items() if key not in one_choice}
    return _built(kind, from_file | from_flags, "")


def salvage(kind: type[Struct], file: Path, key: str) -> Any:
    """One top-level value from a file that is wrong elsewhere, or None if it cannot be told."""
    with suppress(OSError, UsageError):
        text = read_small_text(file, "replace")
        start = re.search(rf"""^[ \t]*["']?{re.escape(key)}["']?[ \t]*=""", text, re.MULTILINE)
        lines = text[start.start() :].splitlines() if start else []
        for count, line in enumerate(lines[:_LONGEST_VALUE_LINES], 1):
            if count == 1 or "]" in line:
                with suppress(ValueError, RecursionError):
                    value = tomllib.loads("\n".join(lines[:count]))[key]
                    return _value(_fields(kind)[key], value, key, file.parent)
    return None


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_small_text(file))
    except OSError as error:
        raise UsageError(f"cannot read the settings in {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text; save it with that encoding") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f'{file} is not valid TOML: {error}; write a setting as name = "value"'
        ) from None


def _fields(kind: type[Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(kind)}


def _built[S: Struct](kind: type[S], values: dict[str, Any], where: str) -> S:
    try:
        return kind(**values)
    except (
        TypeError,
        ValueError,
    ) as error:  # A required field is missing, or __post_init__ says so.
        raise UsageError(f"{where}{error}") from None


def _table(
    kind: type[Struct], table: dict[str, Any], where: str, folder: Path | None
) -> dict[str, Any]:
    fields, values = _fields(kind), dict[str, Any]()
    for written, value in table.items():
        key = written.replace("-", "_")
        if key not in fields:
            close = difflib.get_close_matches(key.lower(), fields, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"use {', '.join(fields)}"
            if where.endswith(".") and not close:
                hint += ", or move it above the first [table]"
            raise UsageError(
                f"{where.removesuffix('.').removesuffix(': ')}: unknown setting {written!r}; {hint}"
            )
        if key in values:
            raise UsageError(f"{where}{key} is set twice; remove one")
        values[key] = _value(fields[key], value, f"{where}{written}", folder)
    return values


def _value(annotation: Any, value: Any, where: str, folder: Path | None) -> Any:
    marks = getattr(annotation, "__metadata__", ())
    shapes = _shapes(inspect.type_info(annotation))
    if isinstance(value, dict):
        for shape in shapes:
            if isinstance(shape, inspect.StructType):
                return _nested(shape.cls, value, where, folder)
            if isinstance(shape, inspect.DictType) and isinstance(
                item := _shapes(shape.value_type)[0], inspect.StructType
            ):
                return {
                    name: _nested(item.cls, table, f"{where}.{name}", folder)
                    for name, table in value.items()
                }
    given = value
    if isinstance(value, str):
        for mark in marks:
            if isinstance(mark, FromText):
                value = mark.convert(given)
        if any(isinstance(shape, inspect.CollectionType) for shape in shapes):
            value = [value]
    try:
        value = msgspec.convert(value, annotation, strict=False)
    except msgspec.ValidationError as error:
        described = [m.description for m in marks if isinstance(m, Meta) and m.description]
        complaint = (
            f"must be {described[-1]}, not {given!r}"
            if described
            else f"cannot be {given!r}: {error}"
        )
        raise UsageError(f"{where} {complaint}") from None
    for mark in marks:
        if folder and isinstance(mark, IsPath):
            return _located(value, folder, mark)
    return value


def _nested(kind: type[Struct], table: Any, where: str, folder: Path | None) -> Struct:
    if not isinstance(table, dict):
        raise UsageError(f"{where} must be a [table] of {', '.join(_fields(kind))}, not {table!r}")
    return _built(kind, _table(kind, table, f"{where}.", folder), f"{where}: ")


def _shapes(info: inspect.Type) -> list[inspect.Type]:
    """The alternatives of a type, without their constraints' wrappers."""
    if isinstance(info, inspect.Metadata):
        return _shapes(info.type)
    if isinstance(info, inspect.UnionType):
        return [shape for member in info.types for shape in _shapes(member)]
    return [info]


def _located(value: Any, folder: Path, mark: IsPath) -> Any:
    if isinstance(value, tuple | list):
        return type(value)(_located(path, folder, mark) for path in value)
    if value in mark.unless:
        return value
    return str(folder / os.path.expanduser(value))  # noqa: PTH111 (Path's raises on `~unknown`)
