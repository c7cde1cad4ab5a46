"""docs/openapi.json, against which the tests check the JSON that mailweir gives."""

import json
from typing import Any

from jsonschema import Draft202012Validator

from .paths import CHECKOUT

DOCUMENT = json.loads((CHECKOUT / "docs/openapi.json").read_text())


def strict(node: Any) -> Any:
    """With each reference and allOf spelt out, and no field allowed that is not described."""
    if isinstance(node, list):
        return [strict(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, components, kind, name = node["$ref"].split("/")
        return strict(DOCUMENT[components][kind][name])
    node = {name: strict(value) for name, value in node.items()}
    for base in node.pop("allOf", []):
        node["properties"] |= base["properties"]
        node["required"] = node.get("required", []) + base.get("required", [])
    return node | {"additionalProperties": False} if "properties" in node else node


def described(name: str, value: dict[str, Any]) -> dict[str, Any]:
    """Returns the object, if it is as the schema of that name describes."""
    Draft202012Validator(strict(DOCUMENT["components"]["schemas"][name])).validate(value)
    return value
