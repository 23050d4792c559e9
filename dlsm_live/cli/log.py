"""The log of a long-running command: plain lines, with their priority for the journal."""

import logging
import os
import sys

from dlsm_live.cli.display.terminal import printable

_JOURNAL_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}


class _LineFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        stream = os.fstat(sys.stderr.fileno())
        self._to_journal = os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"<{_JOURNAL_PRIORITIES[record.levelno]}>" if self._to_journal else "dlsm-live: "
        return prefix + printable(record.getMessage())


def start_log() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_LineFormatter())
    log = logging.getLogger("dlsm_live")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
