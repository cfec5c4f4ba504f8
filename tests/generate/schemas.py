"""JSON Schemas, from the dataclasses that spike itself reads and writes. Their comments are the descriptions."""

import inspect
import re
import types
from typing import Literal, get_args, get_origin

from spike.evals.results.records import EvalResults
from spike.judge.verdict import Verdict
from spike.model.pin import Pin
from spike.model.records import EVENTS, Stamp
from spike.model.serialization import FORMAT, is_required, stored_fields
from spike.model.test_id import TestId

FIELD = r"(?m)((?:^    # .*\n)*)^    (\w+): [^#\n]*(?:# (.*))?"
SCALARS = {str: "string", TestId: "string", int: "integer", float: "number", bool: "boolean"}


def schema_of(kind):
    origin = get_origin(kind)
    arguments = get_args(kind)
    if kind in SCALARS:
        return {"type": SCALARS[kind]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": schema_of(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": schema_of(arguments[1])}
    if types.NoneType in arguments:
        return {"anyOf": [schema_of(arguments[0]), {"type": "null"}]}
    comments = comments_on_fields(kind)
    required = []
    properties = {}
    for key, field in stored_fields(kind):
        own = schema_of(field.type)
        if key:
            properties[key] = described(own, comments.get(field.name))
            if is_required(field):
                required.append(key)
        else:  # the field's own keys are stored among those of this record
            required += own["required"]
            properties |= own["properties"]
    return described({"type": "object", "required": required, "properties": properties}, inspect.getdoc(kind))


def comments_on_fields(kind):
    """Map each field of a class to the comment above it or beside it."""
    comments = {}
    for above, name, beside in re.findall(FIELD, inspect.getsource(kind)):
        comments[name] = " ".join([*re.findall("# (.*)", above), beside])
    return comments


def described(schema, text):
    words = (text or "").split()
    return schema | {"description": re.sub(r"\bNone\b", "null", " ".join(words))} if words else schema


def with_keys(schema, **keys):
    return schema | {"required": [*keys, *schema["required"]], "properties": keys | schema["properties"]}


def published(title, schema):
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title} | with_keys(
        schema, format={"const": FORMAT}
    )


def schemas():
    chained = {
        "seq": {"type": "integer"},
        "prev": {"type": "string"},
        "hash": {"type": "string", "pattern": "^[0-9a-f]{64}$"},
    }
    kinds = [with_keys(schema_of(event), kind={"const": name}) for name, event in EVENTS.items()]
    return {
        "verdict": published("spike: verdict.json", schema_of(Verdict)),
        "results": published("spike: results.json", schema_of(EvalResults)),
        "pin": published("spike: pin.json", schema_of(Pin)),
        "log-record": published("spike: one line of loop.jsonl", with_keys(schema_of(Stamp), **chained))
        | {"oneOf": kinds},
    }
