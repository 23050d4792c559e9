import unicodedata

import pytest

from dlsm_live.data.dataset import Recording, read_dataset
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
    assert [recording[1:] for recording in dataset.recordings] == [("other", ""), ("flûte", "ann")]
    assert dataset.notes == [f"{tmp_path / 'loose.wav'}: is in no class's subfolder"]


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
        TABLE.replace("\n", ",,\n") + ",,,,\n\n",
        TABLE + "./sounds/b.wav,oboe\n",
        unicodedata.normalize("NFD", TABLE),
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(text, tmp_path):
    touch(tmp_path, "sounds/é 1.wav", "sounds/b.wav")
    (tmp_path / "list.csv").write_bytes(text.encode())
    assert read_dataset(tmp_path / "list.csv").recordings == [
        Recording(tmp_path / "sounds/é 1.wav", "flûte à bec", "Ann"),
        Recording(tmp_path / "sounds/b.wav", "oboe"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.encode("cp1252"), "CSV UTF-8"),
        (TABLE.encode("utf-16"), "CSV UTF-8"),
        (b"", "first row must name"),
        (b"file,class\na.wav,oboe", "first row must name"),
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
