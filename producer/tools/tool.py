"""An operation as a tool: its flat schema, and its arguments as models and clients really send them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import create_model

from postroom.core.errors import InvalidRequest
from postroom.core.model import fields
from postroom.core.operation import Operation, Tool, ToolResult, parameters
from producer.catalog import OPERATIONS
from producer.services import ServiceCall

# All definitions share 10 KB, so a field is explained in its tool's description, and `_parse` refuses unknown ones.
_KEPT = ("type", "enum", "items")


class OperationTool:
    def __init__(self, operation: Operation[Any, ..., Any], tool: Tool) -> None:
        self.name, self.description, self.read_only = tool.name, tool.description, tool.read_only
        self._run, self._show = tool.run or operation, tool.show
        self._values, self._request = parameters(tool.run or operation.function)
        # A tool's arguments are one object, which holds the path's values beside the request's fields.
        values: dict[str, Any] = {value.name: (value.annotation, ...) for value in self._values}
        self._arguments: type[fields.Request] = create_model("Values", __base__=fields.Request, **values)
        if self._request:
            self._arguments = create_model("Arguments", __base__=(self._request.annotation, self._arguments))
        self.schema = _flat_schema(self._arguments)

    async def run(self, call: ServiceCall, given: Mapping[str, Any]) -> ToolResult:
        parsed = self._parse(given)
        arguments = {value.name: getattr(parsed, value.name) for value in self._values}
        if self._request:
            arguments[self._request.name] = parsed
        return self._show(await self._run(call, **arguments))

    def _parse(self, given: Mapping[str, Any]) -> fields.Request:
        properties = self.schema["properties"]
        if unknown := [name[:40] for name in given if name not in properties]:
            raise InvalidRequest(
                f"Unknown argument {unknown[0]!a}. {self.name} takes: {', '.join(properties) or 'none'}."
            )
        values = {name: _unwrapped(value, properties[name]) for name, value in given.items()}
        # Models fill in optional arguments with blanks, so those are dropped. The exception is the subject of a
        # message that is no reply: it is required, so an empty one is meant.
        kept = () if values.get("in_reply_to") else ("subject",)
        meant = {k: v for k, v in values.items() if v not in (None, "", []) or (v == "" and k in kept)}
        return fields.parse(self._arguments, meant)


def _flat_schema(model: type[fields.Request]) -> dict[str, Any]:
    whole = model.model_json_schema()
    properties = {name: _flat(field) for name, field in whole["properties"].items()}
    required = {"required": whole["required"]} if "required" in whole else {}
    return {"type": "object", "properties": properties, **required}


def _flat(field: dict[str, Any]) -> dict[str, Any]:
    """Some clients drop `anyOf`, so a field has one type: a list if it can be one."""
    options = [option for option in field.get("anyOf", ()) if option.get("type") != "null"]
    chosen: dict[str, Any] = next(
        (option for option in options if option.get("type") == "array"), options[0] if options else {}
    )
    flat = {key: value for key, value in (chosen | field).items() if key in _KEPT}
    return flat | {"items": _flat(flat["items"])} if "items" in flat else flat


def _unwrapped(value: Any, field: dict[str, Any]) -> Any:
    """Some clients send a list as a JSON string."""
    if field["type"] == "array" and isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


TOOLS = {
    operation.tool.name: OperationTool(operation, operation.tool)
    for operations in OPERATIONS.values()
    for operation in operations
    if operation.tool
}
