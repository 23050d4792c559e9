"""The hub's speed, size and recovery. Needs mosquitto and Chromium.

Run: python -m benchmarks.hub [PART...]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import hub_faults, hub_speed
from benchmarks.tables import print_table

PARTS = {
    "latency": hub_speed.latency,
    "sources": hub_speed.many_sources,
    "million": hub_speed.million_events,
    "kill-broker": hub_faults.kill_broker,
    "kill-daemon": hub_faults.kill_daemon,
    "kill-hub": hub_faults.kill_hub,
    "full-disk": hub_faults.full_disk,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="by default all")
    for name in parser.parse_args().parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            print_table([name, "measured"], PARTS[name](Path(folder)))


if __name__ == "__main__":
    main()
