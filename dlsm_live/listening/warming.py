"""Loads the kernels for a process that will run for long."""

from functools import partial

from dlsm_live.audio.conversion import Converter
from dlsm_live.engine.jury import Jury
from dlsm_live.engine.kernels.jit import NotCachedError, may_compile
from dlsm_live.engine.kernels.simd import zeros
from dlsm_live.engine.stepper import Stepper
from dlsm_live.model.parts import RATE, Model
lazy from dlsm_live.forking import try_apart


def _load_the_rest(model: Model) -> None:
    """The stepper gets to its jury last, and by then finds it in the cache."""
    Jury(model, zeros(model.layout.size))
    Converter(RATE, RATE)
    Converter(2 * RATE, RATE)


def warm_up(model: Model) -> None:
    """Children fill a cold cache, side by side: compiling here would keep 90 MB for good."""
    try:
        with may_compile.set(False):
            Stepper(model)
            _load_the_rest(model)
    except NotCachedError:
        try_apart(partial(Stepper, model), partial(_load_the_rest, model))
