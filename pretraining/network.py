"""The feed, the liquids and the read-outs in PyTorch, as the engine runs them.

A spike has no slope, so gradients follow each neuron's rate: its current, cut off at 0 and 1.
Most of the tuning runs on those rates alone, and its end on real spikes.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dlsm_live.model.parts import (
    SNAPSHOT_TICKS,
    VOICE_CHANNELS,
    VOICE_FRAMES,
    VOICES,
    WHOLE_CHANNELS,
    WINDOW_SNAPSHOTS,
)
from pretraining.corpus import CLASSES, LABELS
from pretraining.library import FRAME_ENDS

LIQUIDS, NEURONS, UNITS = 10, 64, 64
VOICE_UNITS, WHOLE_UNITS = 192, 64
FRAME_TICKS = np.diff([-1, *FRAME_ENDS]).tolist()
MEAN_TICKS = SNAPSHOT_TICKS / VOICE_FRAMES
RATE_GAIN = 4.0  # brings spike rates to about unit size
_CURRENT = 0.3  # its spread at first, as a share of the threshold
_HEARD = 0.6  # the share of the feed's units that each liquid hears
_ONLY_VOICES = 3  # liquids that do not hear the whole sound, so that they err otherwise
_MEMORY_TICKS = (24, 120)  # of the membranes
_SLOW_FRAMES = (1.0, 12.0)  # of the synapses, at first
_LONGEST_FADE = 0.95
HEAD_SIZES = (2 * len(CLASSES), 2 * len(CLASSES), 2 * len(LABELS))
# Factors on the odds that a class leads, for after the tuning. Among CLASSES they
# offset how often each was heard. Among LABELS, bass and flute each face all others at once.
_AMONG_CLASSES = {"bass": 0.45, "flute": 0.45, CLASSES[-1]: 0.45, "guitar": 0.7}
_AMONG_CLASSES |= dict.fromkeys(("piano", "drums", "singing", "speech"), 0.8)
_AMONG_LABELS = [2.0, 2.0, 1.0]
FAVOUR = torch.tensor(
    [_AMONG_CLASSES.get(name, 1) for name in 2 * CLASSES] + [1] * HEAD_SIZES[1] + 2 * _AMONG_LABELS
).log()


class Noise(NamedTuple):
    """While it learns. Each lasts for a whole scene, as another instrument's differences would."""

    offset: float = 0.13  # on the channels, in standard deviations
    rows: float = 0.04  # the share of rows of 16 channels that are dropped
    whole: float = 0.25  # the share of scenes heard through the voices alone
    units: float = 0.04


class Outputs(NamedTuple):
    """Logits shaped (liquids, scenes, snapshots, 2, classes), for the snapshot and its window."""

    leading: Tensor
    present: Tensor
    leading_label: Tensor  # among LABELS
    kind: Tensor  # (scenes, kinds): keeps in the liquids what tells other sounds apart
    slow: Tensor  # the synapses' current at the end


class PerLiquid(nn.Module):
    """A layer for each liquid, on inputs shaped (liquids, rows, inputs)."""

    def __init__(self, inputs: int, units: int, spread: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(LIQUIDS * inputs, units) * spread * inputs**-0.5)
        self.bias = nn.Parameter(torch.zeros(LIQUIDS * units))

    def stacked(self) -> tuple[Tensor, Tensor]:
        units = self.weight.shape[1]
        return self.weight.view(LIQUIDS, -1, units), self.bias.view(LIQUIDS, units)

    def forward(self, inputs: Tensor) -> Tensor:
        weight, bias = self.stacked()
        return torch.baddbmm(bias[:, None], inputs.flatten(1, -2), weight).unflatten(
            1, inputs.shape[1:-1]
        )


class Standardised(nn.BatchNorm1d):
    """Keeps every unit in play while it learns. It ends up folded into the layer before it."""

    def __init__(self, units: int, gain: float, offset: float) -> None:
        super().__init__(units, momentum=0.02, affine=False)
        self.log_gain = nn.Parameter(torch.full((units,), gain).log())
        self.offset = nn.Parameter(torch.full((units,), offset))

    def forward(self, inputs: Tensor) -> Tensor:
        gain, rows = self.log_gain.exp(), inputs.flatten(0, -2)
        statistics = self.running_mean, self.running_var
        rows = functional.batch_norm(
            rows, *statistics, gain, gain * self.offset, self.training, 0.02
        )
        return rows.view(inputs.shape)

    def folded(self) -> tuple[Tensor, Tensor]:
        """The factor and the bias that do the same."""
        gain = self.log_gain.exp()
        factor = gain * (self.running_var + self.eps).rsqrt()
        return factor, gain * self.offset - factor * self.running_mean


def _spread_over(low: float, high: float) -> Tensor:
    """Each liquid has a time scale of its own, and its neurons lie around that."""
    place = (torch.linspace(0, 1, LIQUIDS)[:, None] + torch.rand(LIQUIDS, NEURONS)) / 2
    return low * (high / low) ** place[torch.randperm(LIQUIDS)]


class Network(nn.Module):
    """Without `liquids`, each neuron is a plain unit: it has no spikes, synapses or memory."""

    centre: Tensor
    gain: Tensor
    leak: Tensor
    hears: Tensor

    def __init__(self, kinds: int, *, liquids: bool = True, noise: Noise | None = None) -> None:
        super().__init__()
        self.liquids, self.noise = liquids, noise or Noise()
        self.voice_in = nn.Linear(VOICE_CHANNELS, VOICE_UNITS)
        self.voice_out = nn.Linear(VOICE_UNITS, VOICE_UNITS, bias=False)
        self.whole = nn.Linear(WHOLE_CHANNELS, WHOLE_UNITS, bias=False)
        self.code = Standardised(VOICE_UNITS + WHOLE_UNITS, 1.0, 0.0)
        self.drive = nn.Linear(VOICE_UNITS + WHOLE_UNITS, LIQUIDS * NEURONS, bias=False)
        self.current = Standardised(LIQUIDS * NEURONS, _CURRENT, 0.2)
        self.synapses = PerLiquid(NEURONS, NEURONS, 0.3)
        self.fade = nn.Parameter(torch.exp(-1 / _spread_over(*_SLOW_FRAMES)).logit().flatten())
        self.hidden, self.context = PerLiquid(NEURONS, UNITS), PerLiquid(3 * UNITS, UNITS)
        self.output = PerLiquid(UNITS, sum(HEAD_SIZES), 0.3)
        self.kind = nn.Linear(LIQUIDS * NEURONS, kinds)
        with torch.no_grad():
            self.output.stacked()[1][:, HEAD_SIZES[0] : sum(HEAD_SIZES[:2])] = -2.2
        self.register_buffer("centre", torch.zeros(WHOLE_CHANNELS + VOICE_CHANNELS))
        self.register_buffer("gain", torch.ones(WHOLE_CHANNELS + VOICE_CHANNELS))
        self.register_buffer("leak", torch.exp(-1 / _spread_over(*_MEMORY_TICKS)))
        self.register_buffer("hears", torch.ones_like(self.drive.weight))
        self.hears *= (
            torch.rand(LIQUIDS, 1, self.hears.shape[1]).expand(-1, NEURONS, -1).flatten(0, 1)
            < _HEARD
        )
        self.hears[-_ONLY_VOICES * NEURONS :, VOICE_UNITS:] = 0

    def standardise(self, channels: Tensor) -> None:
        """Sets each channel's centre and gain from a sample of frames."""
        whole, voices = (part.float().flatten(0, -2) for part in _split(channels))
        self.centre = torch.cat([whole.mean(0), voices.mean(0)])
        self.gain = 1 / torch.cat([whole.std(0), voices.std(0)]).clamp(min=12)

    def slow_fade(self) -> Tensor:
        return self.fade.sigmoid().view(LIQUIDS, NEURONS) * _LONGEST_FADE

    def lost(self) -> Tensor:
        """The current that the leak takes from a neuron that fires steadily."""
        return (1 - self.leak[:, None]) / 2

    def _kept(self, chance: float, *shape: int) -> Tensor:
        return (torch.rand(shape) >= chance * self.training) / (1 - chance * self.training)

    def _currents(self, channels: Tensor) -> Tensor:
        """(frames, liquids, scenes, neurons), less what leaks away."""
        scenes, width = len(channels), len(self.gain)
        gain = self.gain * self._kept(self.noise.rows, scenes, width // 16).repeat_interleave(16, 1)
        offset = torch.randn(scenes, width) * self.noise.offset * self.training - self.centre * gain
        gains, offsets = (
            each[:, None, None].split([WHOLE_CHANNELS, VOICE_CHANNELS], -1)
            for each in (gain, offset)
        )
        whole, voices = map(
            torch.addcmul, offsets, (c.float() for c in _split(channels)), gains, strict=True
        )
        voices = self.voice_out(self.voice_in(voices).relu_()).permute(0, 3, 1, 2)
        strongest = functional.max_pool2d(voices, (1, VOICES)).permute(0, 2, 3, 1).flatten(2)
        code = self.code(torch.cat([strongest, self.whole(whole[:, :, 0])], -1)).relu_()
        kept = self._kept(self.noise.units, scenes, 1, code.shape[-1])
        kept[..., VOICE_UNITS:] *= self._kept(self.noise.whole, scenes, 1, 1)
        code = (code * kept).transpose(0, 1).contiguous()
        currents = self.current(functional.linear(code, self.drive.weight * self.hears))
        return currents.unflatten(-1, (LIQUIDS, NEURONS)).transpose(1, 2).contiguous()

    @torch.no_grad()
    def _fire(self, level: Tensor, current: Tensor, ticks: int) -> Tensor:
        """Steps the membranes in place. Returns the spike counts."""
        counts = torch.zeros_like(level)
        for _ in range(ticks):
            fires = level.add_(current).clamp(0, 1).floor_()
            level.sub_(fires).clamp_(0, 1).mul_(self.leak[:, None])
            counts += fires
        return counts

    def _run_liquids(self, currents: Tensor, slow: Tensor, spiking: bool) -> tuple[Tensor, Tensor]:
        """The rates summed over each snapshot, and the synapses' current at the end."""
        fade, level, rates = self.slow_fade()[:, None], torch.zeros(slow.shape), []
        synapses, lost = self.synapses.stacked()[0] * (1 - fade), self.lost()
        fade = fade.expand_as(slow).contiguous()
        for frame, current in enumerate(currents):
            rate = functional.hardtanh(current := current + slow, 0, 1)
            if spiking:
                counts = self._fire(level, current + lost, FRAME_TICKS[frame % VOICE_FRAMES])
                rate = rate + (counts / MEAN_TICKS - rate).detach()
            slow = torch.baddbmm(slow * fade, rate, synapses)
            rates.append(rates.pop() + rate if frame % VOICE_FRAMES else rate)
        return torch.stack(rates), slow

    def forward(
        self, channels: Tensor, audible: Tensor, slow: Tensor | None = None, spiking: bool = True
    ) -> Outputs:
        """`channels` is (scenes, frames, channels) in the library's steps."""
        currents = self._currents(channels)
        slow = torch.zeros_like(currents[0]) if slow is None else slow
        if self.liquids:
            rates, slow = self._run_liquids(currents, slow, spiking)
        else:
            rates = currents.relu().unflatten(0, (-1, VOICE_FRAMES)).sum(1)
        states = rates.permute(1, 2, 0, 3).contiguous() * (RATE_GAIN / VOICE_FRAMES)
        kind = self.kind(states.mean(2).transpose(0, 1).flatten(1))
        states = states * self._kept(self.noise.units, LIQUIDS, len(channels), 1, NEURONS)

        hidden = self.hidden(states).relu_()
        heard = audible[..., None].float()
        hidden = hidden * heard
        ago = torch.arange(audible.shape[1])[:, None] - torch.arange(audible.shape[1])
        shares = ((ago >= 0) & (ago < WINDOW_SNAPSHOTS)) * heard.mT
        mean = (shares / shares.sum(-1, keepdim=True).clamp(min=1)) @ hidden
        padded = functional.pad(hidden, (0, 0, WINDOW_SNAPSHOTS - 1, 0)).permute(0, 3, 1, 2)
        largest = functional.max_pool2d(padded, (1, WINDOW_SNAPSHOTS), 1).permute(0, 2, 3, 1)
        context = self.context(torch.cat([hidden, mean, largest], -1)).relu_()
        heads = (self.output(context) + FAVOUR * (not self.training)).split(HEAD_SIZES, -1)
        leading, present, label = (head.unflatten(-1, (2, -1)) for head in heads)
        return Outputs(leading, present, label, kind, slow.detach())


def _split(channels: Tensor) -> tuple[Tensor, Tensor]:
    """The whole sound's channels and the voices', with an axis of 1 and one of VOICES."""
    whole, voices = channels.split([WHOLE_CHANNELS, VOICES * VOICE_CHANNELS], -1)
    return whole[..., None, :], voices.unflatten(-1, (VOICES, VOICE_CHANNELS))
