import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.stream.messages import TOPICS, Snapshot, decode, encode
from tests.fakes import decision, event, status
from tests.helpers import run_cli

EXAMPLES = [decision(Snapshot), decision(), event(), status()]


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(run_cli("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize(("topic", "message"), list(zip(TOPICS, EXAMPLES, strict=True)))
def test_a_frame_is_the_topic_a_space_and_json_that_follows_the_schema(topic, message, validator):
    prefix, body = encode(message).decode().split(" ", 1)
    fields = json.loads(body)
    assert (prefix, fields["topic"], fields["v"]) == (topic, topic, 1)
    assert decode(encode(message)) == message
    assert validator.is_valid(fields)
    assert not validator.is_valid(fields | {"seq": "twelve"})
    assert not validator.is_valid(fields | {"topic": "weather"})


@given(st.text(), st.text())
def test_any_names_survive_on_one_line(source, label):
    message = decision(source=source, label=label, scores={label: 1.0})
    assert decode(encode(message)) == message
    assert b"\n" not in encode(message)


def test_a_field_from_a_later_release_is_passed_over():
    assert decode(encode(event())[:-1] + b',"pitch":440}') == event()


@pytest.mark.parametrize(
    "frame",
    [b"", b"window", b"window {}", b"\xff \xff", encode(event()).replace(b'"v":1', b'"v":2')],
)
def test_anything_else_is_refused(frame):
    with pytest.raises(ValueError, match="not a dlsm-live message"):
        decode(frame)
