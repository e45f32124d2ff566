"""Sets up Jinja's sandbox, in which house templates can read the results and reach nothing else."""

import traceback
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from inspect import ismethod
from typing import Any

from jinja2 import ChoiceLoader, DictLoader, FileSystemLoader, PrefixLoader, StrictUndefined, TemplateSyntaxError, nodes
from jinja2.bccache import Bucket, BytecodeCache
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup
from pydantic import BaseModel

from reportgen.errors import input_error, not_among
from reportgen.render.charts.sparklines import describe_spark, spark_bars
from reportgen.render.prose import markdown
from reportgen.render.tables import status_cell
from reportgen.runtime.clock import date_in_words
from reportgen.runtime.files import shipped_folder
from reportgen.wording import number

PAGE = "report.html"
USER_FILES = (PAGE, "style.css")
# The templates that every page uses, whatever its medium.
PAGE_FILES = (PAGE, "exhibits.html", "summary.html", "review.html", "appendix.html", "report.css", "print.css")
_EXTENDS = '{% extends "reportgen/report.html" %}'
_KEY = "report.templates"
_SAFE_PACKAGES = ("builtins", "collections", "datetime", "jinja2", "markupsafe", "reportgen")


class _Sandbox(ImmutableSandboxedEnvironment):
    """Allows only the attributes of plain data and of reportgen's own objects, without pydantic's methods."""

    _is_safe_cache: dict[tuple[type, str], bool] = {}  # a page reads the same few attributes of every cell

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if (key := (type(obj), attr)) not in self._is_safe_cache:
            self._is_safe_cache[key] = self._is_safe(obj, attr, value)
        return self._is_safe_cache[key]

    def _is_safe(self, obj: Any, attr: str, value: Any) -> bool:
        # Jinja's own rule allows any public method, and those of DataFrames, arrays and models reach the disk.
        plain = type(obj).__module__.partition(".")[0] in _SAFE_PACKAGES and not isinstance(obj, type)
        of_pydantic = isinstance(obj, BaseModel) and (ismethod(value) or hasattr(BaseModel, attr))
        return plain and not of_pydantic and super().is_safe_attribute(obj, attr, value)


COMPILED: dict[str, bytes] = {}  # The code of each template that has been compiled, here or in the second process.


class _InMemory(BytecodeCache):
    """Keeps compiled templates in `COMPILED`. Jinja uses such code only if the template's text is still the same."""

    def load_bytecode(self, bucket: Bucket) -> None:
        if bucket.key in COMPILED:
            bucket.bytecode_from_string(COMPILED[bucket.key])

    def dump_bytecode(self, bucket: Bucket) -> None:
        COMPILED[bucket.key] = bucket.bytecode_to_string()


def _base64(content: str | bytes) -> Markup:
    return Markup(b64encode(content.encode() if isinstance(content, str) else content).decode())


def environment(house_templates: Mapping[str, str]) -> ImmutableSandboxedEnvironment:
    """Return an environment in which the house templates, given as texts by file name, replace the built-in ones.

    The built-in templates are also available as "reportgen/NAME", so that house templates can extend them.
    """
    return _environment(tuple(house_templates.items()))


@lru_cache(maxsize=4)  # an environment keeps its compiled templates, and compiling takes longer than filling them
def _environment(house_templates: tuple[tuple[str, str], ...]) -> ImmutableSandboxedEnvironment:
    built_in = FileSystemLoader(shipped_folder("templates"))
    texts = dict(house_templates)
    if PAGE in texts and "extends" not in texts[PAGE]:  # a page that extends nothing is taken as blocks to override
        texts[PAGE] = _EXTENDS + texts[PAGE]
    templates = _Sandbox(
        loader=ChoiceLoader([DictLoader(texts), PrefixLoader({"reportgen": built_in}), built_in]),
        bytecode_cache=_InMemory(),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(number=number, markdown=markdown, day=date_in_words)  # the documented filters
    templates.filters.update(
        base64=_base64, sparkline=spark_bars, describe_spark=describe_spark, status_cell=status_cell
    )
    return templates


def check_templates(house_templates: Mapping[str, str]) -> None:
    """Raise `InputError` for a syntax error, or for a block with an unknown name, which Jinja would silently ignore."""
    templates = environment(house_templates)
    for name in house_templates:
        try:
            templates.get_template(name)
        except TemplateSyntaxError as error:
            raise input_error(_KEY, f"{name}, line {error.lineno}: {error.message}") from error
    known = templates.get_template(f"reportgen/{PAGE}").blocks
    for block in templates.parse(house_templates.get(PAGE, "")).body:
        if isinstance(block, nodes.Block) and block.name not in known:
            raise input_error(_KEY, f"{PAGE}, line {block.lineno}: {not_among(block.name, known, 'the blocks are')}")


@contextmanager
def template_errors_as_input_errors(house_templates: Mapping[str, str]) -> Iterator[None]:
    """Report any exception that arises within a house template as a mistake in the user's input."""
    try:
        yield
    except Exception as error:
        # Jinja gives templates their own frames, and those without a file are the user's.
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        if not (house_templates and lines):
            raise
        raise input_error(_KEY, f"line {lines[-1]} of a template failed: {type(error).__name__}: {error}") from error
