"""Writes reference.md from the option classes: `make docs`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reportgen import registry
from reportgen.evaluations import headline
from reportgen.evaluations.base import Evaluation
from reportgen.features import exhibits
from reportgen.options import Options
from reportgen.results import Measure
from reportgen.schema import EXTENDS, NAMED, SINGLE

TYPES = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "table"}
INTRO = f"""# Spec reference

Every key of a spec, generated from the option classes by `make docs`. [The spec](spec.md) explains how they fit
together. A model or evaluation also takes `kind` and `extends`.
{EXTENDS["description"]}"""


def type_name(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        names = [type_name(each) for each in schema["anyOf"] if each.get("type") != "null"]
        return "label, or list of labels" if len(names) > 4 else " or ".join(names)
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{json.dumps(each)}`" for each in schema.get("enum", [schema.get("const")]))
    kind = schema.get("format") or schema.get("type", "object")
    return "list" if kind == "array" else TYPES.get(kind, kind)


def section(heading: str, options: type[Options], skipped: Any = ()) -> Iterator[str]:
    schema = options.model_json_schema()
    yield f"{heading}\n\n{schema['description']}"
    rows = []
    for key, field in schema["properties"].items():
        default = field.get("default")
        shown = "required" if key in schema.get("required", []) else f"`{json.dumps(default)}`" if default else ""
        if key not in skipped:
            rows.append(f"| `{key}` | {type_name(field)} | {shown} | {' '.join(field['description'].split())} |")
    if rows:
        yield "\n".join(["| Key | Type | Default | Meaning |", "|---|---|---|---|", *rows])
    if measures := getattr(options, "measures", None):
        yield metrics(measures)


def metrics(measures: dict[str, Measure]) -> str:
    return "Metrics: " + ", ".join(f"`{name}`" for name in measures) + "."


def reference() -> str:
    parts = [INTRO]
    for name, options in SINGLE.items():
        parts += section(f"## `[{name}]`", options)
    for name, options in NAMED.items():
        parts += section(f"## `[{name}.NAME]`", options)
        parts += [metrics(exhibits.MEASURES)] * (name == "binning")
    parts += [
        "## `[models.NAME]`\n\nEvery model has the headline metrics that its output allows.",
        metrics(headline.MEASURES),
    ]
    for kind in registry.kinds("models"):
        parts += section(f'### `kind = "{kind}"`', registry.load("models", kind))
    parts += section("## `[evaluations.NAME]`", Evaluation)
    for kind in registry.kinds("evaluations"):
        parts += section(f'### `kind = "{kind}"`', registry.load("evaluations", kind), Evaluation.model_fields)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), encoding="utf-8")
