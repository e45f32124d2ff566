"""Defines `Options`, the base of every table in a spec, and words validation errors in the user's terms."""

import ast
import datetime
import inspect
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ValidationError,
    ValidationInfo,
)
from pydantic_core import CoreSchema, ErrorDetails

from reportgen.errors import Problems, not_among, quote
from reportgen.workers.once import cached_property


class Options(BaseModel):
    """This is the base of every table in a spec. A subclass's fields are the table's keys.

    Options are frozen and strict: an unknown key, or a value of another type, is a mistake. The class's docstring and
    the docstring under each field are their descriptions, in the JSON Schema and the reference page.

    Attributes:
        cache_ignores: The keys that no cached result depends on, so that an edit to them repeats no work.

    >>> class HighRisk(Options):
    ...     above: Probability = 0.2
    >>> HighRisk(above=0.4).given("above"), HighRisk().given("above")
    (['above'], [])
    >>> problems = Problems()
    >>> validate(HighRisk, {"above": 40}, ["evaluations", "high_risk"], problems)
    HighRisk(above=0.2)
    >>> print(*problems)
    evaluations.high_risk.above: found 40; allowed: a number of at most 1.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        defer_build=True,
        ignored_types=(cached_property,),  # or pydantic would take a private one for an attribute
    )

    cache_ignores: ClassVar[tuple[str, ...]] = ("comment",)

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core)
        keys = handler.resolve_ref_schema(schema).get("properties", {})
        for kind in reversed(cls.__mro__[: cls.__mro__.index(Options)]):
            for name, words in _field_docstrings(kind).items():
                if name in cls.model_fields and (key := cls.model_fields[name].alias or name) in keys:
                    keys[key]["description"] = words
        return schema

    def given(self, *keys: str) -> list[str]:
        """Return those of these keys that the spec set, as opposed to left at their defaults."""
        return [key for key in keys if key in self.model_fields_set]


@cache  # every kind asks again for those of its base classes
def _field_docstrings(kind: type) -> dict[str, str]:
    """Read each field's docstring from the source. Pydantic does so only on import, which would slow every build."""
    try:
        [definition] = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    except OSError:  # a class that was typed in has no file
        return {}
    return {
        ast.unparse(field.target): inspect.cleandoc(ast.literal_eval(after.value))
        for field, after in pairwise(getattr(definition, "body", []))
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def _without_repeats(values: list[Any]) -> list[Any]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise ValueError(f"found {quote(value)} twice; list each once.")
    return values


def _parse_date(value: object) -> object:
    """Read a date that was written in quotes. Any other value is left for pydantic to judge."""
    try:
        return datetime.date.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        return value


class ValidationContext(NamedTuple):
    """A validator finds this in `info.context`."""

    folder: Path = Path()  # the spec's paths are relative to this folder


def _relative_to_spec(value: object, info: ValidationInfo) -> object:
    if not isinstance(value, str | Path) or "\0" in str(value):
        raise ValueError(f"found {quote(value)}; allowed: a path in quotes.")
    return (info.context or ValidationContext()).folder / value


Item = TypeVar("Item")
Distinct = Annotated[list[Item], Field(max_length=5000), AfterValidator(_without_repeats)]
NonEmptyList = Annotated[Distinct[Item], Field(min_length=1)]
Probability = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(gt=0, lt=1)]
Positive = Annotated[float, Field(ge=1e-9, le=1e12)]
Label = str | int | float | bool
Day = Annotated[datetime.date, BeforeValidator(_parse_date)]
SpecPath = Annotated[Path, BeforeValidator(_relative_to_spec)]


class Thresholds(Options):
    """Replaces a customary limit, which is advice and never fails a build."""

    amber: float | None = Field(default=None, ge=0, le=1000)
    """Where the advice turns amber."""
    red: float | None = Field(default=None, ge=0, le=1000)
    """Where it turns red."""


OptionsT = TypeVar("OptionsT", bound=Options)

_EXPECTED = {
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "list_type": "a list in square brackets",
    "dict_type": "a table",
    "model_type": "a table",
    "greater_than": "a number above {gt:,.15g}",
    "greater_than_equal": "a number of at least {ge:,.15g}",
    "less_than": "a number below {lt:,.15g}",
    "less_than_equal": "a number of at most {le:,.15g}",
    "too_short": "at least {min_length} item",
    "too_long": "at most {max_length:,} items",
    "string_too_short": "text that is not empty",
    "string_too_long": "text of at most {max_length:,} characters",
}


def one_or_several(value: Any) -> list[Any]:
    """Return the value of a key that takes one item or a list of them as a list, which is empty if it is not set."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def key_path(*parts: str | int) -> str:
    """Return a key as TOML spells it. List items count from 1.

    >>> key_path("report", "findings", 0, "text")
    'report.findings[1].text'
    """
    words = [
        f"[{part + 1}]" if isinstance(part, int) else "." + (part if re.fullmatch(r"[\w-]+", part) else quote(part))
        for part in parts
    ]
    return "".join(words).removeprefix(".")


def validate(
    kind: type[OptionsT],
    table: object,
    path: Sequence[str],
    problems: Problems,
    context: ValidationContext | None = None,
) -> OptionsT | None:
    """Validate a table, and add its mistakes to `problems`.

    Return its options, if need be without the faulty keys, or None if it is invalid even without them.
    """
    try:
        return kind.model_validate(table, context=context)
    except ValidationError as error:
        details = error.errors()
    # A value that fits no branch of a union fails once for each branch.
    by_location: dict[tuple[str | int, ...], list[ErrorDetails]] = {}
    for detail in details:
        by_location.setdefault(_location(detail, table), []).append(detail)
    for location, group in by_location.items():
        if not any(len(other) > len(location) > 0 and other[: len(location)] == location for other in by_location):
            problems.add(key_path(*path, *location), _explain(kind, location, group))
    if not isinstance(table, Mapping):
        return None
    # What remains is still worth checking against the rest of the spec and the data.
    faulty = {location[0] for location in by_location if location}
    try:
        return kind.model_validate({key: value for key, value in table.items() if key not in faulty}, context=context)
    except ValidationError:
        return None


def _location(detail: ErrorDetails, table: Any) -> tuple[str | int, ...]:
    """Return the path of the key at fault: pydantic's location, without the names of union branches."""
    location = []
    for part in detail["loc"]:
        if (isinstance(table, Mapping) and part in table) or (isinstance(table, list) and isinstance(part, int)):
            location.append(part)
            table = table[part]  # type: ignore[index]
    return (*location, detail["loc"][-1]) if detail["type"] == "missing" else tuple(location)


def _fields_at(kind: type[Options], location: Iterable[str | int]) -> dict[str, Any]:
    """Return the keys, with their schemas, of the table at this location."""
    schema = kind.model_json_schema()
    node = schema
    for part in location:
        node = node["items"] if isinstance(part, int) else node["properties"][part]
        branches = node.get("anyOf", [node])
        node = next((branch for branch in branches if "$ref" in branch), branches[0])
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    return dict(node["properties"])


def _explain(kind: type[Options], location: tuple[str | int, ...], group: list[ErrorDetails]) -> str:
    """Return one message for all of pydantic's errors about one key."""
    first = group[0]
    if first["type"] == "extra_forbidden":
        return "unknown key; " + not_among(location[-1], _fields_at(kind, location[:-1]))
    if first["type"] == "missing":
        return f"this key is required. {_fields_at(kind, location[:-1])[str(location[-1])]['description']}"
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    if first["type"] == "literal_error" and len(group) == 1 and "'" in first["ctx"]["expected"]:
        return not_among(first["input"], re.findall("'(.*?)'", first["ctx"]["expected"]))
    return f"found {quote(first['input'])}; allowed: {' or '.join(dict.fromkeys(map(_expected, group)))}."


def _expected(detail: ErrorDetails) -> str:
    """Return what the key allows, in the words of a spec."""
    if detail["type"].startswith("date_"):
        return "a date such as 2024-01-31"
    if detail["type"] == "literal_error":
        return str(detail["ctx"]["expected"]).replace("False", "false").replace("'", '"')
    if detail["type"] in _EXPECTED:
        return _EXPECTED[detail["type"]].format(**detail.get("ctx", {}))
    return detail["msg"]
