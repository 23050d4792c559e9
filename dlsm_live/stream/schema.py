"""The JSON Schema of the stream, generated from the message types."""

from typing import Any

import msgspec

from dlsm_live.stream.messages import Message


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A dlsm-live message",
        **msgspec.json.schema(Message),
    }
