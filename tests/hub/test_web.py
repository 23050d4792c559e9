import base64
import shlex
from urllib.parse import quote

import pytest

from dlsm_live.data.dataset import read_dataset
from tests.helpers import sound, wait_until, write_audio
from tests.tools.hubs import hub, player


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    clips = folder / "my clips"
    for name in ("one.wav", "two.wav", "../private.wav"):
        write_audio(clips / name, sound("flute", 0.2))
    (clips / "link.wav").symlink_to(folder / "private.wav")
    with player("=studio") as daemon, hub(folder, daemon.endpoint, "--clips", clips) as running:
        daemon.await_hub()
        for clip in ("one.wav", "two.wav", "deleted.wav", "link.wav", "../private.wav"):
            daemon.start("flute")
            daemon.end("flute", clip=clip)
        wait_until(lambda: len(running.events()) == 5)
        yield running, clips


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Host": "192.0.2.1:5758"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "iframe"},
        {"X_Forwarded_For": "192.0.2.1"},
    ],
)
def test_foreign_hosts_other_sites_and_proxies_are_refused(served, headers):
    running, _ = served
    for path in ("", "metrics", "api/live", "api/day", "api/clips/one.wav", "static/main.js"):
        assert running.request(path, **headers)[0] == 403
    assert running.request("api/clips/one.wav/mark", {"label": "bass"}, **headers)[0] == 403


@pytest.mark.parametrize(
    "link",
    [
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"},
        {"Referer": "http://elsewhere.example/"},
    ],
)
def test_another_site_may_link_to_the_page_alone(served, link):
    running, _ = served
    assert [running.request(path, **link)[0] for path in ("", "api/events.csv")] == [200, 403]


def test_a_password_guards_everything_and_guessing_is_cut_short(tmp_path):
    def given(password):
        return {"Authorization": f"Basic {base64.b64encode(f'me:{password}'.encode()).decode()}"}

    (tmp_path / "password").write_text("süß: 1\n")
    options = ["--password-file", tmp_path / "password", "--host", "Hub.example"]
    with player() as daemon, hub(tmp_path, daemon.endpoint, *options) as running:
        for path in ("", "metrics", "api/live", "api/day", "static/main.js"):
            assert running.request(path)[0] == 401
        assert running.request("", Host="hub.example", **given("süß: 1"))[0] == 200
        assert running.request("", Host="other.example", **given("süß: 1"))[0] == 403
        assert [running.request("", **given(n))[0] for n in range(11)] == [401] * 10 + [429]


def test_only_files_in_the_clips_folder_are_served(served):
    running, clips = served
    assert [clip["name"] for clip in running.json("api/clips")["clips"]] == ["two.wav", "one.wav"]
    assert running.request("api/clips/one.wav") == (200, (clips / "one.wav").read_bytes())
    for name in ("../private.wav", str(clips.parent / "private.wav"), "link.wav", "deleted.wav"):
        assert running.request(f"api/clips/{quote(name, safe='')}")[0] == 404


def test_marked_clips_are_what_train_reads_and_outlive_the_daemons_copy(served):
    running, clips = served

    def mark(name, label, query=""):
        return running.request(f"api/clips/{name}/mark{query}", {"label": label})[0]

    def marked():
        dataset = read_dataset(clips / "marked", ["bass", "flute", "other"])
        assert not dataset.left_out
        return {recording.source.name: recording.label for recording in dataset.recordings}

    for name, label in (("one.wav", "bass"), ("one.wav", "other"), ("two.wav", " Tin  pot")):
        assert mark(name, label) == 200
    assert {mark("two.wav", bad) for bad in ("../up", "..", "a/b", "", "silence", 3)} == {400}
    assert marked() == {"one.wav": "other", "two.wav": "Tin pot"}
    listing = running.json("api/clips?marked=true")
    assert [clip["mark"] for clip in listing["clips"]] == ["Tin pot", "other"]
    train = ["dlsm-live", "train", str(clips / "marked"), "--extend", "default"]
    assert shlex.split(listing["command"])[:5] == train

    original = (clips / "two.wav").rename(clips / "two.moved")
    assert [mark("two.wav", "flute"), mark("two.wav", None)] == [200, 409]
    assert running.request("api/clips/two.wav") == (200, original.read_bytes())
    assert mark("two.wav", None, "?forget") == 200
    assert marked() == {"one.wav": "other"}
    original.rename(clips / "two.wav")
    assert mark("one.wav", None) == 200


def test_csv_and_bad_questions(served):
    running, _ = served
    rows = running.request("api/events.csv?source=%3Dstudio")[1].decode("utf-8-sig").splitlines()
    assert (len(rows), rows[1].split(",")[:2]) == (6, ["'=studio", "flute"])
    assert b",flute," in running.request("api/daily.csv?source=%3Dstudio")[1]
    for path in ("api/day?day=0001-01-01", "api/day?day=soon", "api/clips?before=soon"):
        assert running.request(path)[0] == 400
    assert "Traceback" not in running.log
