"""Loading PortAudio, and asking it for the inputs. Either can hang."""

import sys

lazy import sounddevice

from dlsm_live.audio.alsa import keep_plug_ins_loaded
from dlsm_live.audio.devices import Device, with_names
from dlsm_live.errors import DlsmError

HUNG_ADVICE = "the sound system does not answer; restart the sound server, or replug the device"


class PortAudioMissingError(DlsmError):
    """Waiting cannot help."""


def input_devices() -> list[Device]:
    """The inputs that are there now. No stream may be open."""
    _refresh()
    default = sounddevice.default.device[0]
    return with_names(
        Device(
            index=info["index"],
            full_name=info["name"],
            host=sounddevice.query_hostapis(info["hostapi"])["name"],
            channels=info["max_input_channels"],
            rate=round(info["default_samplerate"]),
            is_default=info["index"] == default,
        )
        for info in sounddevice.query_devices()
        if info["max_input_channels"] > 0
    )


def _refresh() -> None:
    """PortAudio reads the device list only when it is initialised, as the first import does."""
    imported = "sounddevice" in sys.modules
    try:
        if sounddevice._initialized and imported:
            sounddevice._terminate()
        if imported:
            sounddevice._initialize()
    except OSError as error:
        raise PortAudioMissingError(
            f"a microphone needs PortAudio ({error}); install it with "
            "`sudo apt install libportaudio2` or `sudo dnf install portaudio`"
        ) from None
    except Exception as error:  # PortAudioError, which a failed import leaves without a name.
        raise DlsmError(f"cannot reach the sound system ({error})") from None
    keep_plug_ins_loaded()
