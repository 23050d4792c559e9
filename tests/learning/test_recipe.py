import numpy as np
import pytest

from dlsm_live import DlsmError, Recipe
from dlsm_live.learning.recipe import as_recipe


def test_a_recipe_is_a_frozen_value():
    recipe = Recipe.named("paper").replace(liquids=np.int64(3))
    assert {recipe} == {Recipe.named("paper").replace(liquids=3)}
    assert isinstance(recipe, Recipe)
    assert type(recipe.liquids) is int
    with pytest.raises(AttributeError):
        recipe.liquids = 4


@pytest.mark.parametrize(
    ("text", "name", "changes"),
    [
        ("", "default", {}),
        ("liquids = 3", "default", {"liquids": 3}),
        ('\ufeffbase = "paper"\r\nrefractory-ticks = 0\r\n', "paper", {"refractory_ticks": 0}),
        ('weight = 1\nliquids = 30\nbase = "paper"', "paper", {"weight": 1.0, "liquids": 30}),
    ],
)
def test_a_file_changes_a_named_recipe(text, name, changes, tmp_path):
    (tmp_path / "recipe.toml").write_text(text)
    assert as_recipe(tmp_path / "recipe.toml") == Recipe.named(name).replace(**changes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("leak = 0.5", 'leak cannot be set in the default recipe.*base = "paper"'),
        ("liquids = 11", "from 1 to 10 in the default recipe"),
        ("liquid = 3", "did you mean 'liquids'"),
        ('base = "mine"', "use default or paper"),
        ('base = "paper"\nleak = nan', "leak must be a number from 0 to 1"),
        ('base = "paper"\ndistance = "far"', "city-block"),
        ("liquids 3", "not valid TOML"),
    ],
)
def test_a_bad_file_is_told_why(text, cause, tmp_path):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(DlsmError, match=f"recipe.toml.*{cause}"):
        Recipe.from_toml(tmp_path / "recipe.toml")


@pytest.mark.parametrize("changes", [{"liquids": 0}, {"liquids": 2.5}, {"rows": "5"}, {"size": 1}])
def test_a_bad_change_is_refused(changes):
    with pytest.raises(DlsmError, match=next(iter(changes))):
        Recipe.named("paper").replace(**changes)
