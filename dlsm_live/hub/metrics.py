"""The account as Prometheus metrics."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec
from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from dlsm_live.hub.account import Account
from dlsm_live.hub.source import Output, Passage


class Metrics(Output):
    name = "metrics"

    def __init__(self, account: Account) -> None:
        self._account = account
        self._events = Counter[tuple[str, str]]()
        self._seconds = defaultdict[tuple[str, str], float](float)
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def ended(self, passage: Passage) -> None:
        self._events[passage.source, passage.label] += 1
        self._seconds[passage.source, passage.label] += passage.duration

    def text(self) -> bytes:
        """Slow with many sources, so any thread may call it."""
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        by_source, by_class = ["source"], ["source", "label"]
        up = GaugeMetricFamily("dlsm_source_up", "Its daemon is heard from.", labels=by_source)
        listening = GaugeMetricFamily("dlsm_listening", "It gets a signal.", labels=by_source)
        level = GaugeMetricFamily("dlsm_level_dbfs", "Its newest level.", labels=by_source)
        playing = GaugeMetricFamily("dlsm_playing", "An event is open.", labels=by_class)
        events = CounterMetricFamily("dlsm_events", "Events that have ended.", labels=by_class)
        seconds = CounterMetricFamily("dlsm_event_seconds", "Their length.", labels=by_class)
        lost = CounterMetricFamily(
            "dlsm_lost_audio", "The counts in a status's `lost`.", labels=["source", "kind"]
        )
        working = GaugeMetricFamily("dlsm_output_up", "It has no problem.", labels=["output"])
        for source in list(self._account.sources.values()):
            name = source.name
            up.add_metric([name], source.state != "away")
            listening.add_metric([name], source.state == "listening")
            if (level_db := source.level_db) is not None:
                level.add_metric([name], level_db)
            for label in source.labels:
                playing.add_metric([name, label], label in source.playing)
                events.add_metric([name, label], self._events[name, label])
                seconds.add_metric([name, label], self._seconds.get((name, label), 0.0))
            if status := source.status:
                for kind, count in msgspec.structs.asdict(status.lost).items():
                    lost.add_metric([name, kind], count)
        for output in self._account.outputs:
            working.add_metric([output.name.lower()], not output.problem)
        yield from (up, listening, level, playing, events, seconds, lost, working)
