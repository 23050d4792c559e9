"""Fixtures for all tests, and the rule that none may skip in CI."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

IN_CI = os.environ.get("CI") == "true"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds the corpus and the format samples."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "corpus").is_dir():
        pytest.skip("needs the recordings in ../shared")
    return folder


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Fill the kernels' cache, or each worker would compile them for itself."""
    listen = "import dlsm_live as d; d.Classifier(sample_rate=48_000).process([[0.1, 0.2]] * 9999)"
    subprocess.run([sys.executable, "-c", listen], capture_output=True)  # Tests report failures.


def _forbid_skip(report):
    if IN_CI and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))
