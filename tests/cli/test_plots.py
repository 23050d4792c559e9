import numpy as np
import pytest
from matplotlib.figure import Figure

from dlsm_live.cli.display import picture
from dlsm_live.cli.display.plots import check_plot, plot_confusion
from dlsm_live.engine.stepper import Stepper
from dlsm_live.errors import UsageError
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import SNAPSHOT_SAMPLES, SNAPSHOT_TICKS
from tests.helpers import RATE, sound


def test_the_confusion_matrix_shows_shares_and_takes_any_name(tmp_path):
    path, names = tmp_path / "confusion.svg", ["$\\nope$", "尺八"]
    plot_confusion(path, names, [*names, "silence"], np.array([[1500, 500, 0], [0, 0, 0]]), "title")
    assert all(words in path.read_text() for words in ("75.0%", "1,500", "25.0%", "$\\nope$"))


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf", ".JPG"])
def test_only_a_picture_of_ours_is_replaced(tmp_path, suffix):
    path = tmp_path / f"picture{suffix}"
    plot_confusion(path, ["a"], ["a"], [[1]], "title")
    check_plot(path)
    path.write_bytes(b"%PDF-1.5 A thesis" + bytes(9000) + path.read_bytes())
    with pytest.raises(UsageError, match="no picture by dlsm-live"):
        check_plot(path)


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf", ".jpg"])
def test_an_unmarked_picture_of_release_0_1_is_told_from_a_users_own(tmp_path, suffix):
    def save(size, words, dpi):
        figure = Figure(figsize=size)
        figure.subplots().set(xlabel=words[0], ylabel=words[1])
        figure.savefig(path := tmp_path / f"picture{suffix}", dpi=dpi)
        return path

    check_plot(save((12, 8.5), ("decisions", "spikes in liquid 1, by neuron"), 130))
    check_plot(save((3 + 0.85 * 5, 2.2 + 0.7 * 3), ("answer", "truth"), 130))
    for own in [((12, 8.5), ("year", "sales"), 100), ((6.4, 4.8), ("answer", "truth"), 130)]:
        with pytest.raises(UsageError, match="no picture by dlsm-live"):
            check_plot(save(*own))


def test_a_long_trace_keeps_few_ticks_and_the_right_ones():
    model, samples = load_model("default"), sound("flute", 60)
    trace = picture.Trace(model)
    for block in np.array_split(samples, 7):
        trace.hear(block, RATE)
    assert trace.stride == 8
    stepper, (snapshot, row) = Stepper(model, record=True), divmod(100 * 8, SNAPSHOT_TICKS)
    list(stepper.snapshots(samples[: (snapshot + 1) * SNAPSHOT_SAMPLES]))
    np.testing.assert_array_equal(trace.bands[100], stepper.bands[row])
    np.testing.assert_array_equal(trace.spikes[100], stepper.spikes[row, : trace.neurons])
