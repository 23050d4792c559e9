"""A recipe: the choices behind a model, as one frozen value."""

import os
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, overload

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import asdict, fields

from dlsm_live import settings_file
from dlsm_live.errors import UsageError

PRETRAINED_LIQUIDS = 10


def _whole(low: int, high: int) -> Meta:
    return Meta(ge=low, le=high, description=f"a whole number from {low} to {high}")


def _number(low: float, high: float) -> Meta:
    return Meta(ge=low, le=high, description=f"a number from {low:g} to {high:g}")


class Recipe(Struct, frozen=True, kw_only=True):
    """The `default` recipe: the first `liquids` of the pretrained ones, with new read-outs.

    >>> from dlsm_live import Recipe
    >>> recipe = Recipe.named("paper").replace(liquids=5, refractory_ticks=8)
    >>> recipe.name, recipe.liquids, recipe.weight
    ('paper', 5, 0.2)
    >>> Recipe.named("default").replace(hidden_units=32)
    Recipe(liquids=10, hidden_units=32)
    """

    name: ClassVar[str] = "default"
    liquids: Annotated[int, _whole(1, PRETRAINED_LIQUIDS)] = PRETRAINED_LIQUIDS
    hidden_units: Annotated[int, _whole(1, 512)] = 64  # of each read-out

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            try:
                plain = value.item() if isinstance(value, np.generic) else value
                msgspec.structs.force_setattr(self, field.name, msgspec.convert(plain, field.type))
            except msgspec.ValidationError:
                allowed = field.type.__metadata__[0].description
                raise UsageError(
                    f"{field.name} must be {allowed} in the {self.name} recipe, not {value!r}"
                ) from None

    @overload
    @staticmethod
    def named(name: Literal["paper"]) -> PaperRecipe: ...
    @overload
    @staticmethod
    def named(name: str) -> Recipe: ...
    @staticmethod
    def named(name: str) -> Recipe:
        if name not in _NAMED:
            raise UsageError(f"no recipe is named {name!r}; use {' or '.join(_NAMED)}")
        return _NAMED[name]()

    @staticmethod
    def from_toml(path: str | os.PathLike[str]) -> Recipe:
        """The recipe that the key `base` names, or `default`, with the other keys as changes."""
        written = asdict(settings_file.load(_File, Path(path), {}))
        changes = {key: value for key, value in written.items() if value is not None}
        try:
            return Recipe.named(changes.pop("base", Recipe.name)).replace(**changes)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None

    def replace(self, **changes: Any) -> Self:
        for key in changes:
            if key in self.__struct_fields__:
                continue
            if key in PaperRecipe.__struct_fields__:
                raise UsageError(
                    f"{key} cannot be set in the default recipe, whose liquids are pretrained; "
                    'start from Recipe.named("paper"), or in a file from base = "paper"'
                )
            raise UsageError(f"a recipe has no {key!r}; use {', '.join(self.__struct_fields__)}")
        return type(self)(**asdict(self) | changes)


Distance = Literal["bits", "coordinates", "city-block", "euclidean"]
_YES_OR_NO = Meta(description="true or false")


class PaperRecipe(Recipe, frozen=True, kw_only=True):
    """The paper's random liquids and read-outs, with its constants as the defaults."""

    name: ClassVar[str] = "paper"
    liquids: Annotated[int, _whole(1, 100)] = 10
    hidden_units: Annotated[int, _whole(1, 512)] = 50
    # The grid has a column for each band. Its first row takes the input.
    rows: Annotated[int, _whole(2, 10)] = 5
    # Two neurons are joined with the chance `connection * exp(-(distance / reach) ** 2)`.
    distance: Annotated[Distance, Meta(description=" or ".join(get_args(Distance)))] = "bits"
    connection: Annotated[float, _number(0, 1)] = 0.9
    reach: Annotated[float, _number(0.1, 100)] = 2.0
    synapses_into_inputs: Annotated[bool, _YES_OR_NO] = False
    weight: Annotated[float, _number(0, 10)] = 0.2
    inhibitory: Annotated[float, _number(0, 1)] = 0.1  # the share of synapses at -weight
    leak: Annotated[float, _number(0, 1)] = 0.1 ** (1 / 15)  # what a tick leaves of an activation
    refractory_ticks: Annotated[int, _whole(0, 1000)] = 15
    # What a spike does to its neuron's activation: back to zero, or down by the threshold.
    reset: Annotated[Literal["zero", "subtract"], Meta(description="zero or subtract")] = "zero"
    taper: Annotated[Literal["none", "hann"], Meta(description="none or hann")] = "hann"
    input_range_db: Annotated[float, _number(0, 120)] = 60.0  # 0: linear magnitudes
    bootstrap: Annotated[bool, _YES_OR_NO] = False  # each read-out draws its own clips
    learning_rate: Annotated[float, _number(1e-6, 10)] = 0.1
    most_passes: Annotated[int, _whole(1, 100_000)] = 2000


_NAMED: dict[str, type[Recipe]] = {kind.name: kind for kind in (Recipe, PaperRecipe)}
_File = msgspec.defstruct(
    "_File", [("base", str, None), *((f.name, f.type, None) for f in fields(PaperRecipe))]
)


def as_recipe(recipe: Recipe | str | os.PathLike[str]) -> Recipe:
    """A recipe, its name, or the path of its TOML file."""
    if isinstance(recipe, Recipe):
        return recipe
    if isinstance(recipe, str) and recipe in _NAMED:
        return Recipe.named(recipe)
    if not Path(recipe).exists():
        raise UsageError(f"{recipe}: is no recipe; give {', '.join(_NAMED)} or a TOML file")
    return Recipe.from_toml(recipe)
