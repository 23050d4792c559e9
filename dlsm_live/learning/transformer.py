"""Liquids as a scikit-learn transformer. It needs the extra: pip install "dlsm-live[sklearn]"."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from dlsm_live.audio.conversion import Converter
from dlsm_live.engine.stepper import Stepper
from dlsm_live.learning.recipe import PaperRecipe
from dlsm_live.learning.recipes.paper import untrained
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import RATE, SNAPSHOT_SAMPLES, Floats, Model
from dlsm_live.parallel import in_parallel


class LiquidStates(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns each clip into a row: every neuron's state, averaged over the clip's snapshots.

    Clips are a list of arrays of any lengths, or one array shaped (clips, samples). `model` is a
    model, its name or its path; or a paper recipe, from which `fit` draws new liquids. Nothing is
    learnt from the clips. `state` is "rates" (spikes a tick) or "activations".

    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> def tones(*pitches):
    ...     return [np.sin(2 * np.pi * hz * np.arange(8000) / 16_000) for hz in pitches]
    >>> pipeline = make_pipeline(LiquidStates("paper", sample_rate=16_000), SVC())
    >>> _ = pipeline.fit(tones(200, 220, 3000, 3100), ["low", "low", "high", "high"])
    >>> pipeline.predict(tones(210, 3050)).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        model: str | Path | Model | PaperRecipe = "default",
        *,
        sample_rate: int = RATE,
        state: Literal["rates", "activations"] = "rates",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.model = model
        self.sample_rate = sample_rate
        self.state = state
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.state not in ("rates", "activations"):
            raise ValueError(f'expected a state of "rates" or "activations", got {self.state!r}')
        self._clips(X, reset=True)
        if isinstance(self.model, PaperRecipe):
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
            self.model_ = untrained(["a", "b"], self.model, rng)
        else:
            self.model_ = self.model if isinstance(self.model, Model) else load_model(self.model)
        self._n_features_out = self.model_.layout.neurons
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        return np.array(list(in_parallel(self._row, self._clips(X, reset=False))), np.float64)

    def _clips(self, X: Any, *, reset: bool) -> list[NDArray[Any]]:
        if isinstance(X, list | tuple) and X and all(isinstance(clip, np.ndarray) for clip in X):
            return [check_array(clip, ensure_2d=False) for clip in X]
        return list(validate_data(self, X, reset=reset))

    def _row(self, clip: NDArray[Any]) -> Floats:
        converter = Converter(self.sample_rate, RATE)
        # Integers of 64 bits have no full scale, and the liquids need none.
        samples = converter.convert(
            converter.check(np.float64(clip) if clip.itemsize == 8 else clip)
        )
        samples = np.pad(samples, (0, max(SNAPSHOT_SAMPLES - len(samples), 0)))
        stepper, layout = Stepper(self.model_), self.model_.layout
        first = layout.channels if self.state == "rates" else layout.activations
        states = [
            stepper.state[first:][: layout.neurons].copy() for _ in stepper.snapshots(samples)
        ]
        row: Floats = np.mean(states, axis=0)
        return row
