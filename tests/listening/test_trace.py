import numpy as np
import pytest

from dlsm_live import Classifier, DlsmError, Recipe, Snapshot, load_model, trace, train
from tests.helpers import RATE, sound, write_audio


@pytest.mark.parametrize("model", ["default", "paper"])
def test_a_trace_holds_the_votes_that_would_be_published(model, tmp_path):
    samples = np.pad(sound("flute", 2, 48_000), (24_000, 0))
    messages = [m for m in Classifier(model, 48_000).process(samples) if isinstance(m, Snapshot)]
    traced = trace(samples, model, sample_rate=48_000)
    assert traced.votes.tolist() == [list(message.votes.values()) for message in messages]
    assert traced.snapshot_times == pytest.approx([m.offset for m in messages], abs=1e-6)
    assert traced.spikes.shape == (34 * len(messages), load_model(model).liquids.leak.size)
    assert not traced.beliefs[0].any()
    assert traced.beliefs[-1].mean(axis=0) == pytest.approx(
        [*messages[-1].scores.values()], abs=1e-5
    )
    path = write_audio(tmp_path / "a.wav", samples, 48_000, codec="pcm_f32le")
    assert np.array_equal(trace(path, model).spikes, traced.spikes)


def test_the_papers_input_neurons_follow_from_the_traced_inputs():
    recipe = Recipe.named("paper").replace(liquids=1)
    model = train([(sound(name, 1), RATE, name) for name in ("bass", "flute")], recipe)
    traced = trace(sound("bass", 1), model, sample_rate=RATE)
    level, last = np.zeros(64, np.float32), np.full(64, -99)
    for tick, (bands, spikes) in enumerate(zip(traced.inputs, traced.spikes, strict=True)):
        level = level * np.float32(0.1 ** (1 / 15)) + bands
        fires = (level >= 1) & (tick - last > 15)
        level[fires], last[fires] = 0, tick
        assert np.array_equal(fires, spikes[:64])
    assert np.array_equal(traced.states[:, :256], traced.activations[:, 64:320])


@pytest.mark.parametrize(
    ("seconds", "rate", "cause"),
    [(1, None, "pass sample_rate"), (0.1, 1000, "too short"), (601, 1000, "over 10 minutes")],
)
def test_what_cannot_be_traced_is_told_why(seconds, rate, cause):
    with pytest.raises(DlsmError, match=cause):
        trace(np.zeros(int(1000 * seconds)), sample_rate=rate)
