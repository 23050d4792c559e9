"""The model that settings name, checked against their events."""

from collections.abc import Container
from pathlib import Path

from dlsm_live.engine.events import check_rules
from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.model.file import load_model
from dlsm_live.model.parts import Model
from dlsm_live.service.settings import Settings


def chosen_model(settings: Settings, file: Path | None = None, flags: Container[str] = ()) -> Model:
    """What the `file` got wrong is a usage error in its name, so that systemd does not retry."""
    try:
        model = load_model(settings.model)
        check_rules(model, settings.events)
    except DlsmError as error:
        if file and ("model" not in flags or isinstance(error, UsageError)):
            raise UsageError(f"{file}: {error}") from None
        raise
    return model
