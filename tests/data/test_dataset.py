import json
import unicodedata

import numpy as np
import pytest

from dlsm_live.data.dataset import read_dataset
from dlsm_live.data.names import suggests_other
from dlsm_live.data.recording import Recording
from dlsm_live.errors import DlsmError

TABLE = "path,label,group\nsounds/é 1.wav,flûte à bec,Ann\nsounds/b.wav,oboe,\n"


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_a_folder_gives_classes_and_groups(tmp_path):
    accented = unicodedata.normalize("NFD", "flûte")
    touch(tmp_path, f"{accented}/ann/x/1.WAV", "Other/2.mp3", "Other/._2.mp3", "Other/notes.txt")
    touch(tmp_path, ".git/3.wav", "__MACOSX/flûte/._1.wav", "loose.wav", ".DS_Store")
    dataset = read_dataset(tmp_path)
    assert [(each.label, each.group) for each in dataset.recordings] == [
        ("other", ""),
        ("flûte", "ann"),
    ]
    assert dataset.left_out == [f"{tmp_path / 'loose.wav'}: is in no class's subfolder"]
    assert dataset.remarks == [f"{tmp_path}: skipped 1 file by extension (.txt)."]


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", ";"),
        "sep=;\n" + TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        "My recordings,,\n,,\n" + TABLE.replace("à ", "à\u00a0"),
        TABLE.replace(",", " , "),
        TABLE.replace("/", "\\"),
        TABLE.replace("path,label", '"Path","LABEL"'),
        TABLE.replace("path,label", "File Name,Category"),
        TABLE.replace("\n", ",,\n") + ",,,,\n\n",
        TABLE + "./sounds/b.wav,oboe\n",
        unicodedata.normalize("NFD", TABLE),
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(text, tmp_path):
    touch(tmp_path, "sounds/é 1.wav", "sounds/b.wav")
    (tmp_path / "list.csv").write_bytes(text.encode())
    assert read_dataset(tmp_path / "list.csv").recordings == [
        Recording(tmp_path / "sounds/é 1.wav", ("flûte à bec",), "Ann"),
        Recording(tmp_path / "sounds/b.wav", ("oboe",)),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.encode("cp1252"), "CSV UTF-8"),
        (TABLE.encode("utf-16"), "CSV UTF-8"),
        (b"", "first row must name"),
        (b"sound,kind\na.wav,oboe", "first row must name"),
        (b"path,label\n", "no recordings"),
        (b"path,label,label\na.wav,a,b", 'two "label" columns'),
        (b"path,label\na.wav,", "line 2: has no label"),
        (b"path,label\na, b.wav,oboe", "line 2: has more cells"),
        (b'path,label\na.wav,"oboe\nb.wav,horn', "line break"),
        (b"path,label\na.wav,Silence", "reserved"),
        (b"path,label\na.wav,oboe\nb.wav,Oboe", "line 3: .* only in case"),
        (b"path,label\na.wav,oboe\na.wav,horn", 'both "oboe" and "horn"'),
    ],
)
def test_a_bad_csv_is_told_why(content, cause, tmp_path):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(DlsmError, match=cause):
        read_dataset(tmp_path / "list.csv")


def test_a_group_is_one_in_any_case(tmp_path):
    (tmp_path / "list.csv").write_text("path,label,group\na.wav,oboe,Ann\nb.wav,horn,ANN")
    assert {each.group for each in read_dataset(tmp_path / "list.csv").recordings} == {"Ann"}


def listing(dataset):
    return sorted((each.source.name, *each.labels) for each in dataset.recordings)


@pytest.mark.parametrize(
    ("label", "known", "classes"),
    [
        ("flute+bass", (), ("bass", "flute")),
        ("Flute + bass+bass", ("flute",), ("bass", "flute")),
        ("flute+other", (), ("flute",)),
        ("C++", (), ("C++",)),
        ("drum+bass", ("drum+bass",), ("drum+bass",)),
        ("flute+Drum+Bass", ("drum+bass",), ("drum+bass", "flute")),
        ("C+++flute", ("C++",), ("C++", "flute")),
        ("flute + bass", ("bass", "bass+flute", "flute"), ("bass+flute",)),
    ],
)
def test_a_plus_joins_classes(label, known, classes, tmp_path):
    (tmp_path / "list.csv").write_text(f"path,label\na.wav,{label}")
    assert read_dataset(tmp_path / "list.csv", known).recordings[0].labels == classes


def test_a_folders_name_joins_only_classes_that_exist(tmp_path):
    touch(tmp_path, "bass/1.wav", "bass + flute/2.wav", "drum+bass/3.wav")
    assert listing(read_dataset(tmp_path, ["flute"])) == [
        ("1.wav", "bass"),
        ("2.wav", "bass", "flute"),
        ("3.wav", "drum+bass"),
    ]


def test_system_folders_are_no_classes(tmp_path):
    touch(tmp_path, "oboe/1.wav", "@eaDir/oboe/1.wav", "$RECYCLE.BIN/2.wav")
    touch(tmp_path, "System Volume Information/IndexerVolumeGuid")
    assert listing(read_dataset(tmp_path)) == [("1.wav", "oboe")]


@pytest.mark.parametrize("table", ["meta/esc50.csv", "esc50.csv"])
def test_esc_50_reads_as_it_is(table, tmp_path):
    touch(tmp_path, "audio/1-100-A-0.wav", table)
    (tmp_path / table).write_text(
        "filename,fold,target,category,esc10,src_file,take\n1-100-A-0.wav,1,0,dog,True,100,A\n"
    )
    ((source, labels, group),) = read_dataset(tmp_path / table).recordings
    assert (source.exists(), labels, group) == (True, ("dog",), "100")
    with pytest.raises(DlsmError, match=f"pass the table .*{table}"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("between", "./")
def test_a_split_data_set_gives_the_part_that_is_wanted(between, tmp_path):
    names = "training/oboe.1.wav", "training/horn.2.s1.wav", "testing/oboe.3.wav"
    touch(tmp_path, *(name.replace(".", between, 1) for name in names))
    assert read_dataset(tmp_path).labels == ["horn", "oboe"]
    assert read_dataset(tmp_path, part="testing").labels == ["oboe"]
    assert read_dataset(tmp_path / "testing").labels == ["oboe"]


def test_edge_impulses_index_beats_the_file_names(tmp_path):
    touch(tmp_path, "training/take.1.wav", "training/take.2.wav")
    files = [
        {"path": "take.1.wav", "label": {"type": "label", "label": "oboe"}},
        {"path": "take.2.wav", "label": {"type": "unlabeled"}},
    ]
    (tmp_path / "training/info.labels").write_text(json.dumps({"version": 1, "files": files}))
    dataset = read_dataset(tmp_path)
    assert listing(dataset) == [("take.1.wav", "oboe")]
    assert "take.2.wav: has no label" in dataset.left_out[0]


def test_a_train_can_be_a_sound(tmp_path):
    touch(tmp_path, "train/1.wav", "car/2.wav")
    assert read_dataset(tmp_path).labels == ["car", "train"]


def test_any_class_can_be_told_to_be_other(tmp_path):
    touch(tmp_path, "Background Noise/1.wav", "silence/2.wav", "oboe/3.wav")
    assert read_dataset(tmp_path, other=["background noise", "Silence"]).labels == ["oboe", "other"]
    with pytest.raises(DlsmError, match='no class "fridge"'):
        read_dataset(tmp_path, other=["silence", "fridge"])


def test_a_name_can_suggest_other():
    assert all(map(suggests_other, ["Background Noise", "_background_noise_", "noise", "Unknown"]))
    assert not any(map(suggests_other, ["other", "oboe", "engine noise", "-"]))


@pytest.mark.parametrize(
    "triple", [(np.zeros(99), "oboe"), (np.zeros(99), "oboe", 8000), (np.zeros((2, 99)), 8000, "a")]
)
def test_a_bad_triple_is_named(triple):
    with pytest.raises(DlsmError, match=r"recording 1: must be \(samples, rate, label\)"):
        read_dataset([(np.zeros(99), 8000, "horn"), triple])
