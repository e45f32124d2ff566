"""The Jinja environment, in which a user's templates can read the results and reach nothing else."""

import traceback
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from inspect import ismethod
from typing import Any

from jinja2 import ChoiceLoader, DictLoader, FileSystemLoader, PrefixLoader, StrictUndefined, TemplateSyntaxError, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup
from pydantic import BaseModel

from reportgen.errors import input_error, not_among
from reportgen.render.prose import markdown
from reportgen.runtime.clock import in_words
from reportgen.runtime.files import shipped
from reportgen.wording import number

PAGE = "report.html"
USER_FILES = (PAGE, "style.css")
_EXTENDS = '{% extends "reportgen/report.html" %}'
_KEY = "report.templates"
_PLAIN = ("builtins", "collections", "datetime", "jinja2", "markupsafe", "reportgen")


class _Sandbox(ImmutableSandboxedEnvironment):
    _verdicts: dict[tuple[type, str], bool] = {}  # a page asks the same few questions for every cell

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if (key := (type(obj), attr)) not in self._verdicts:
            self._verdicts[key] = self._is_safe(obj, attr, value)
        return self._verdicts[key]

    def _is_safe(self, obj: Any, attr: str, value: Any) -> bool:
        # Jinja's own rule allows any public method, and those of DataFrames, arrays and models reach the disk.
        plain = type(obj).__module__.partition(".")[0] in _PLAIN and not isinstance(obj, type)
        of_pydantic = isinstance(obj, BaseModel) and (ismethod(value) or hasattr(BaseModel, attr))
        return plain and not of_pydantic and super().is_safe_attribute(obj, attr, value)


def _base64(content: str | bytes) -> Markup:
    return Markup(b64encode(content.encode() if isinstance(content, str) else content).decode())


def environment(user: Mapping[str, str]) -> ImmutableSandboxedEnvironment:
    """The built-in templates also go by "reportgen/NAME", so that the user's can extend them."""
    built_in = FileSystemLoader(shipped("templates"))
    # A page that extends nothing is taken as blocks to override.
    own = {name: _EXTENDS * (name == PAGE and "extends" not in text) + text for name, text in user.items()}
    templates = _Sandbox(
        loader=ChoiceLoader([DictLoader(own), PrefixLoader({"reportgen": built_in}), built_in]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(number=number, markdown=markdown, day=in_words, base64=_base64)
    return templates


def check_templates(user: Mapping[str, str]) -> None:
    """A block with a misspelt name would otherwise be dropped without a word."""
    templates = environment(user)
    for name in user:
        try:
            templates.get_template(name)
        except TemplateSyntaxError as error:
            raise input_error(_KEY, f"{name}, line {error.lineno}: {error.message}") from error
    known = templates.get_template(f"reportgen/{PAGE}").blocks
    for block in templates.parse(user.get(PAGE, "")).body:
        if isinstance(block, nodes.Block) and block.name not in known:
            raise input_error(_KEY, f"{PAGE}, line {block.lineno}: {not_among(block.name, known, 'the blocks are')}")


@contextmanager
def blaming(user: Mapping[str, str]) -> Iterator[None]:
    """Whatever goes wrong in a user's template is a mistake in their input."""
    try:
        yield
    except Exception as error:
        # Jinja gives templates their own frames, and those without a file are the user's.
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        if not (user and lines):
            raise
        raise input_error(_KEY, f"line {lines[-1]} of a template failed: {type(error).__name__}: {error}") from error
