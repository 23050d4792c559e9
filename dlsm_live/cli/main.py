"""The `dlsm-live` program's entry: what must be settled before anything slow is imported."""

import io
import os
import signal
import sys

lazy from dlsm_live.cli.program import run_program


def main() -> None:
    if sys.argv[1:2] == ["run"] and sys.platform != "win32":
        # A reload that comes during the start would kill the daemon. Its Waker lets it through.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    # Starting a pool of BLAS threads slows every import of NumPy, and spinning ones waste a core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run_program())
