"""The page at /docs, drawn from the OpenAPI schema. It needs no script and nothing from another server."""

import json
import re
from typing import Any

import jinja2
from markupsafe import Markup, escape

from equimark.files.options import MB
from equimark.web import limits

DESCRIPTION = (
    "Score essays and adjust marks for the differences between raters. Bodies are JSON, of at most "
    f"{limits.BODY_BYTES // MB} MB. A request to adjust may have {limits.LEVELS} levels on its scale, "
    + ", ".join(f"{most:,} {role}s" for role, most in limits.NAMES.items())
    + ". Answers may gain keys in later versions. Routes under `/_app` belong to the web app and are private."
)

Schema = dict[str, Any]
_BOUNDS = {"maxItems": "entries", "maxLength": "characters"}


def reference_page(openapi: Schema) -> str:
    return _TEMPLATES.get_template("reference.html").render(api=openapi)


def _kind(schema: Schema) -> Markup:
    """A type in words, with links to the objects that it names."""
    if "$ref" in schema:
        return Markup('<a href="#{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return Markup(" or ").join(map(_kind, schema["anyOf"]))
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return Markup(" | ").join(map(json.dumps, choices))
    return Markup("list of ") + _kind(schema["items"]) if "items" in schema else escape(schema.get("type", "any"))


def _notes(schema: Schema) -> str:
    notes = [schema.get("description", "")]
    for part in (schema, *schema.get("anyOf", ())):
        notes += [f"At most {part[bound]:,} {unit}." for bound, unit in _BOUNDS.items() if bound in part]
    return " ".join(notes + ([f"Default: `{schema['default']}`."] if schema.get("default") else []))


def _example(schema: Schema, openapi: Schema) -> str:
    return json.dumps(openapi["components"]["schemas"][schema["$ref"].rpartition("/")[2]]["examples"][0])


def _with_code(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("equimark.web"), autoescape=True, trim_blocks=True)
_TEMPLATES.filters.update(kind=_kind, notes=_notes, example=_example, with_code=_with_code)
