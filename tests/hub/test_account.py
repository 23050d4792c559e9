import asyncio
from collections import deque

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlsm_live.hub.account import Account
from dlsm_live.hub.following import follow
from dlsm_live.hub.names import for_mqtt, for_osc, from_mqtt
from dlsm_live.hub.source import Output
from dlsm_live.stream.messages import Snapshot, decode
from tests.fakes import decision, event, status
from tests.helpers import ROOT

HERE, THERE = "tcp://here:1", "tcp://there:1"
NOON = 1.8e9


class Witness(Output):
    name = "witness"

    def __init__(self):
        self.starts, self.passages, self.playing = [], [], {}

    def changed(self, source):
        self.playing[source.name] = list(source.playing)

    def started(self, source, label):
        self.starts.append(label)

    def ended(self, passage):
        self.passages.append(passage)


def told(*messages):
    account = Account([witness := Witness()])
    for message in messages:
        account.add(HERE, message, 0.0)
    assert not witness.problem
    return account, witness


def test_overlapping_events_each_keep_their_start():
    _, witness = told(
        event(id="a", time=NOON),
        event(id="b", label="bass", time=NOON + 1),
        event(id="a", state="end", time=NOON + 6, duration=4.0, clip="a.wav"),
    )
    (flute,) = witness.passages
    assert (flute.label, flute.start, flute.duration, flute.clip) == ("flute", NOON, 4.0, "a.wav")
    assert witness.playing == {"studio": ["bass"]}


def test_a_status_mends_a_lost_start_and_a_lost_end():
    _, witness = told(event(id="a", offset=1.0), status(playing=["bass"], offset=3.5))
    assert witness.playing == {"studio": ["bass"]}
    assert [(p.label, p.duration, p.cut) for p in witness.passages] == [("flute", 2.5, True)]


def test_an_end_without_its_start_reaches_back():
    _, witness = told(status(playing=["flute"]), event(id="a", state="end", duration=60.0))
    assert [(p.start, p.cut) for p in witness.passages] == [(NOON - 60, False)]


def test_an_end_of_another_event_closes_both():
    _, witness = told(event(id="a"), event(id="b", state="end", duration=1.0))
    assert [(p.id, p.cut) for p in witness.passages] == [("a", True), ("b", False)]


def test_release_0_1_has_no_id_presence_or_playing():
    account, witness = told(decision(Snapshot), event(), status(active="flute"))
    assert (witness.playing, witness.passages) == ({"studio": ["flute"]}, [])
    assert account.sources["studio"].presence["flute"] == 0.9
    assert account.sources["studio"].labels == ["bass", "flute"]


def test_equal_scores_in_silence_are_no_presence():
    equal = {"bass": 0.5, "flute": 0.5}  # as the `paper` model sends them
    account, _ = told(decision(Snapshot, label="silence", scores=equal, presence=equal))
    assert account.sources["studio"].presence == {"bass": 0.0, "flute": 0.0}


def test_a_quiet_daemon_is_away_after_three_seconds_and_may_return():
    account, witness = told(event(id="a"))
    account.expire(2.9)
    assert witness.playing == {"studio": ["flute"]}
    account.expire(3.0)
    assert (account.sources["studio"].state, witness.playing) == ("away", {"studio": []})
    account.add(HERE, status(playing=["flute"]), 9.0)
    assert (account.sources["studio"].state, witness.starts) == ("listening", ["flute"] * 2)


def test_a_restart_or_a_stop_ends_the_events_at_once():
    for news in (decision(Snapshot, run="new"), status(state="stopping", playing=["flute"])):
        _, witness = told(event(id="a"), news)
        assert (witness.playing, len(witness.passages)) == ({"studio": []}, 1)


def test_two_daemons_of_one_name_stay_apart_whichever_comes_first():
    sent = {HERE: status(run="1", playing=["flute"]), THERE: status(run="2", playing=["bass"])}
    for order in ([HERE, THERE], [THERE, HERE]):
        account, witness = told()
        for endpoint in order * 3:
            account.add(endpoint, sent[endpoint], 0.0)
        apart = {"studio": [], "studio@here:1": ["flute"], "studio@there:1": ["bass"]}
        assert witness.playing == apart


def test_one_daemon_at_two_endpoints_counts_once():
    account, witness = told()
    for message in (event(), event(state="end", duration=1.0)):
        account.add(HERE, message, 0.0)
        account.add(THERE, message, 0.0)
    assert (len(witness.starts), len(witness.passages)) == (1, 1)


def test_times_that_no_calendar_holds_are_passed_over():
    _, witness = told(event(time=1e300), event(state="end", duration=-1.0))
    assert witness.playing == {}


def test_a_failing_output_holds_up_no_other():
    broken, witness = Witness(), Witness()
    broken.playing = None
    Account([broken, witness]).add(HERE, event(), 0.0)
    assert witness.playing == {"studio": ["flute"]}
    assert "has failed" in broken.problem


@given(st.lists(st.tuples(st.sampled_from(["bass", "flute", "horn"]), st.booleans()), max_size=30))
def test_whatever_is_lost_one_status_mends_it_and_nothing_stays_on(steps):
    (account, witness), playing = told(), {}
    for number, (label, is_lost) in enumerate(steps):
        state = "end" if label in playing else "start"
        message = event(label=label, state=state, id=playing.setdefault(label, str(number)))
        if state == "end":
            del playing[label]
        if not is_lost:
            account.add(HERE, message, 0.0)
    account.add(HERE, status(playing=list(playing)), 0.0)
    assert set(witness.playing["studio"]) == set(playing)
    account.close()
    assert witness.playing == {"studio": []}
    assert len(witness.passages) >= len(witness.starts)


@given(st.lists(st.text("a/%2F+#* ü\0", max_size=4), unique=True))
def test_different_names_never_become_one_part(names):
    for escape, forbidden in ((for_mqtt, "/+#\0"), (for_osc, " #*,/?[]{}ü\0")):
        parts = set(map(escape, [*names, "a/b", "a%2Fb", "a_b"]))
        assert len(parts) == len(names) + 3
        assert all(part and not set(part) & set(forbidden) for part in parts)
    assert [from_mqtt(for_mqtt(name)) for name in names] == names


def test_the_messages_that_release_0_1_really_sent():
    frames = (ROOT / "tests/released/default-messages.jsonl").read_bytes().splitlines()
    messages = [decode(b"any " + frame) for frame in frames]
    ends = [(m.label, m.duration) for m in messages if m.topic == "event" and m.state == "end"]
    _, witness = told(*messages)
    assert [(p.label, p.duration) for p in witness.passages] == ends != []
    assert len({p.id for p in witness.passages}) == len(ends)


def test_a_hub_that_is_behind_skips_snapshots_but_no_event():
    class Backlog(deque):
        last_endpoint = HERE

        def receive(self, _):
            if not self:
                raise TimeoutError
            return self.popleft()

        async def receive_async(self):
            raise EOFError

    (account, witness), heard = told(), []
    witness.heard = heard.append
    backlog = Backlog([decision(Snapshot), event(), event(state="end")] * 1000)
    with pytest.raises(EOFError):
        asyncio.run(follow(account, backlog))
    assert 0 < len(heard) < len(witness.passages) == 1000
