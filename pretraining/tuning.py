"""Tunes the network on the library's scenes. It resumes where it was stopped."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pretraining.corpus import CLASSES, LABELS
from pretraining.library import Library
from pretraining.muon import Muon
from pretraining.network import Network, Noise, Outputs

_KINDS = 256  # more than the troupe has
_NAMED = len(LABELS) - 1  # the first classes, which the default model names too
_STEPS_PER_CHECKPOINT = 500


class Schedule(NamedTuple):
    steps: int = 27_000
    batch: int = 48
    rate: float = 2.2e-3
    weight_decay: float = 0.05
    spiking: float = 0.04  # the last share of the steps
    drills_after: float = 4 / 7  # of the steps
    drills: int = 11  # in a batch
    carried: float = 0.4  # the share of scenes whose liquids still ring from another
    named_weight: float = 3.0  # of the presence of bass and flute
    background_weight: float = 2.0  # a false alarm in an ordinary room is the error met most
    rivalry: float = 1.0  # of bass against flute alone: the wrong one is worse than none
    kind_weight: float = 0.3
    noise: Noise = Noise()


def _loss(outputs: Outputs, batch: dict[str, Tensor], schedule: Schedule) -> Tensor:
    """Each liquid has its own, so that each is a whole classifier."""
    weight = batch["audible"] * (
        1 + batch["background"][:, None] * (schedule.background_weight - 1)
    )
    weight = (weight / weight.numel() / 2 / len(outputs.leading))[..., None, None]
    leading, present = batch["leading"].float() * weight, batch["present"]
    labelled = torch.cat([leading[..., :_NAMED], leading[..., _NAMED:].sum(-1, keepdim=True)], -1)
    emphasis = 1 + (torch.arange(len(CLASSES)) < _NAMED) * (schedule.named_weight - 1)
    presence = functional.binary_cross_entropy_with_logits(
        outputs.present,
        (present == 1).float().expand_as(outputs.present),
        (present >= 0) * weight * emphasis,
        reduction="sum",
    )
    # Softmax is quicker along a long axis than along a short last one.
    label, labelled = outputs.leading_label.movedim(-1, 0).contiguous(), labelled.movedim(-1, 0)
    rivalry = (label[:_NAMED].log_softmax(0).sum(1) * labelled[:_NAMED]).sum()
    return (
        0.5 * presence
        - 0.7 * (outputs.leading.log_softmax(-1).sum(0) * leading).sum()
        - 0.7 * ((label.log_softmax(0).sum(1) * labelled).sum() + schedule.rivalry * rivalry)
        + schedule.kind_weight * functional.cross_entropy(outputs.kind, batch["kind"].long())
    )


class _Source:
    """Those scenes on some shelves that hold nothing barred."""

    def __init__(self, shelves: Sequence[NDArray[Any]], folds: int, classes: list[int]) -> None:
        self._shelves = shelves
        self._usable = np.argwhere(
            [
                (s["folds"] & folds == 0) & ~s["present"][..., classes].any((1, 2, 3))
                for s in shelves
            ]
        )

    def draw(self, count: int, seed: list[int]) -> list[NDArray[Any]]:
        chosen = self._usable[np.random.default_rng(seed).integers(len(self._usable), size=count)]
        return [self._shelves[shelf][row] for shelf, row in chosen]


def _batch(records: list[NDArray[Any]]) -> dict[str, Tensor]:
    return {
        field: torch.from_numpy(np.stack([record[field] for record in records]))
        for field in records[0].dtype.names or ()
    }


def _optimisers(network: Network, schedule: Schedule) -> list[torch.optim.Optimizer]:
    last = [network.output.weight, network.kind.weight]
    inner = [p for p in network.parameters() if p.ndim == 2 and all(p is not q for q in last)]
    vectors = [p for p in network.parameters() if p.ndim == 1]
    groups = [{"params": last}, {"params": vectors, "weight_decay": 0.0}]
    return [
        Muon(inner, schedule.weight_decay),
        torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=schedule.weight_decay, fused=True
        ),
    ]


# Products in bfloat16 where the processor has it, which saves a third of the time.
@torch.backends.mkldnn.flags(enabled=True, allow_tf32=None, fp32_precision="bf16")
def tune(
    library: Library,
    checkpoint: Path,
    schedule: Schedule,
    seed: int,
    *,
    without: int | None = None,
    unheard: Sequence[str] = (),
    liquids: bool = True,
) -> Network:
    """`without` is a fold, and `unheard` are classes, of which it hears nothing."""
    torch.set_flush_denormal(True)
    barred = 0 if without is None else 1 << without
    classes = [CLASSES.index(name) for name in unheard]
    scenes, drills = (_Source(shelves, barred, classes) for shelves in library)
    torch.manual_seed(seed)
    network = Network(_KINDS, liquids=liquids, noise=schedule.noise)
    network.standardise(_batch(scenes.draw(150, [seed]))["channels"])
    parts: list[Any] = [network, *(optimisers := _optimisers(network, schedule))]
    done, slow, mean_loss, began = 0, None, 0.0, time.process_time()
    if checkpoint.exists():
        done, slow, states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    for step in range(done + 1, schedule.steps + 1):
        torch.default_generator.manual_seed(seed << 24 | step)
        drilled = schedule.drills * (step > round(schedule.drills_after * schedule.steps))
        records = scenes.draw(schedule.batch - drilled, [seed, step])
        batch, left = (
            _batch(records + drills.draw(drilled, [seed, step])),
            1 - step / schedule.steps,
        )
        if slow is not None:
            slow = slow * (torch.rand(schedule.batch, 1) < schedule.carried)
        outputs = network(batch["channels"], batch["audible"], slow, left < schedule.spiking)
        loss, slow = _loss(outputs, batch, schedule), outputs.slow
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate * min(step / 100, 1, left / 0.8 + 0.01)
            optimiser.step()
        mean_loss += (loss.item() - mean_loss) / min(step - done, 200)
        if step % _STEPS_PER_CHECKPOINT == 0 or step == schedule.steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save((step, slow, [part.state_dict() for part in parts]), partial)
            partial.replace(checkpoint)
            spent = time.process_time() - began
            print(
                f"{checkpoint.stem}: step {step}, loss {mean_loss:.3f}, {spent:.0f} s", flush=True
            )
    return network.eval()
