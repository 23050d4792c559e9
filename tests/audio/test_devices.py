import pytest

from dlsm_live.audio.devices import Device, choose, with_names
from dlsm_live.errors import DlsmError, UsageError
from tests.helpers import run_cli
from tests.tools.sound_servers import virtual_mic


def machine(*names, channels=2):
    return with_names(Device(i, name, "ALSA", channels, 48_000) for i, name in enumerate(names))


@pytest.mark.parametrize("wanted", ["USB Mic", "usb", "USB Mic (hw:1,0)", "hw:2,0"])
def test_a_name_outlives_its_card_number(wanted):
    assert choose(machine("Onboard (hw:1,0)", "USB Mic (hw:2,0)"), wanted).name == "USB Mic"


def test_a_whole_name_beats_a_part():
    assert choose(machine("sysdefault", "default"), "default").index == 1


def test_twins_are_told_apart_by_number_and_never_swapped():
    twins = machine("USB Mic (hw:1,0)", "USB Mic (hw:2,0)")
    with pytest.raises(UsageError, match=r"hw:1,0.*hw:2,0"):
        choose(twins, "USB Mic")
    assert choose(twins, twins[1].name).index == 1
    with pytest.raises(DlsmError, match="no input device matches"):
        choose(machine("USB Mic (hw:1,0)"), twins[1].name, exactly=True)


def test_a_big_interface_is_believed_but_a_plug_in_is_not():
    devices = machine("X32 (hw:1,0)", "pulse", channels=32) + machine("default", channels=128)
    opened = [(device.usual_channels, device.usual_rate) for device in devices]
    assert opened == [(32, 48_000), (2, 22_050), (2, 48_000)]


def test_the_list_marks_the_default_and_quotes_names_for_the_shell():
    with virtual_mic() as mic:
        mic.name_devices([("USB Mic", "vmic")])
        lines = run_cli("devices", env=mic.env, check=True).stdout.splitlines()
    assert any(line.startswith("* default ") for line in lines)
    assert any(line.startswith("  'USB Mic' ") for line in lines)
