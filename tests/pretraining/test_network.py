"""The network that is tuned is the one that the engine runs."""

import numpy as np
import pytest

from dlsm_live.engine.stepper import Stepper
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import SNAPSHOT_SAMPLES, WINDOW_SNAPSHOTS, Layer
from tests.helpers import sound

pytestmark = pytest.mark.slow
torch = pytest.importorskip("torch", reason="needs the pretrain extra")

from pretraining import library, tuning  # noqa: E402
from pretraining.corpus import CLASSES, LABELS  # noqa: E402
from pretraining.export import to_model  # noqa: E402
from pretraining.front_end import deaf_model  # noqa: E402
from pretraining.network import Network  # noqa: E402

SAMPLES = np.concatenate([sound("flute", 1.2), sound("bass", 1)])[: 10 * SNAPSHOT_SAMPLES]


def heard():
    channels, audible = library.hear(Stepper(deaf_model(), record=True), SAMPLES)
    return torch.tensor(channels[None] * library.CHANNEL_STEPS), torch.tensor(audible[None])


@pytest.fixture
def network():
    """Random, with weights that 8 bits hold exactly, and outputs that move."""
    torch.manual_seed(0)
    network = Network(4).eval().requires_grad_(False)
    network.centre += 20
    network.gain /= 40
    network.output.weight *= 5
    network.synapses.weight *= 3
    network.drive.weight *= network.hears
    plain = network.voice_in, network.voice_out, network.whole, network.drive
    stacked = network.synapses, network.hidden, network.context
    for weight in [each.weight.T[None] for each in plain] + [each.stacked()[0] for each in stacked]:
        steps, scale, _ = Layer.rounded(weight.numpy(), None)
        weight[:] = torch.tensor(steps * scale[:, None])
    channels = heard()[0]
    for _ in range(150):  # settles the running means
        network.train()._currents(channels)
    network.eval()
    return network


@pytest.mark.parametrize("labels", [CLASSES, LABELS])
def test_the_engine_gives_the_networks_outputs(network, labels, tmp_path):
    to_model(network, labels).save(tmp_path / "model.npz")
    stepper, beliefs, presence = Stepper(load_model(tmp_path / "model.npz")), [], []
    for number in stepper.snapshots(SAMPLES):
        beliefs.append(stepper.ballot.beliefs[[number % WINDOW_SNAPSHOTS, -1]])
        presence.append(stepper.ballot.sounding.copy())

    outputs = network(*heard())
    leading = (outputs.leading if labels == CLASSES else outputs.leading_label).softmax(-1)
    present = outputs.present.sigmoid()[..., [CLASSES.index(label) for label in labels]]
    for engine, tuned in ((beliefs, leading), (presence, present)):
        tuned = tuned[:, 0].permute(1, 2, 0, 3).numpy()
        # The engine rounds its inputs to 16 bits, which moves a spike now and then.
        assert np.mean(abs(engine - tuned)) < 0.05 * tuned.std(axis=0).mean()


def test_stopped_tuning_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    shelf = np.zeros(4, library.RECORD)
    shelf["channels"], shelf["audible"] = (each.numpy() for each in heard())
    shelf["leading"][..., 1] = shelf["present"][..., 1] = 1
    shelf["folds"] = 1, 1, 2, 3
    shelf["leading"][2:] = np.nan  # the fold that must not be heard
    schedule, loss = tuning.Schedule(steps=4, batch=2, drills=1, spiking=0.3), tuning._loss
    monkeypatch.setattr(tuning, "_STEPS_PER_CHECKPOINT", 2)

    def tuned(name):
        return tuning.tune(
            library.Library([shelf], [shelf]), tmp_path / name, schedule, 1, without=1
        ).state_dict()

    def stop_after_a_checkpoint(*arguments):
        if (tmp_path / "stopped").exists():
            raise KeyboardInterrupt
        return loss(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(tuning, "_loss", stop_after_a_checkpoint)
        tuned("stopped")
    resumed, unbroken = tuned("stopped"), tuned("unbroken")
    assert all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)
