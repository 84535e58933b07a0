"""What keeps one patient, or one picture, on one side."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vcebench
from support import noise, save, write_folder, write_suite, write_video
from vcebench.data.duplicates import near_duplicate_sets, thumbnail
from vcebench_plugins.datasets._pool import KnownGroups


def roles(tmp_path, **entry):
    ids = vcebench.split_ids(write_suite(tmp_path, datasets=[entry], budgets=["all"]))
    return dict(zip(ids["id"], ids["role"], strict=True))


def tissue(seed):
    coarse = np.random.default_rng(seed).integers(110, 170, (6, 6), dtype=np.uint8)
    return np.array(Image.fromarray(coarse).resize((64, 64), Image.Resampling.BICUBIC))


def sets(frames):
    thumbnails = np.array([np.frombuffer(thumbnail(frame.copy()), np.uint8) for frame in frames])
    labels = near_duplicate_sets(thumbnails, 0.95).tolist()
    return [labels.index(label) for label in labels]


def in_a_border(picture):
    framed = np.pad(picture, ((8, 8), (40, 8)))
    framed[10:40:6, 4:30] = 255
    return framed


def under_text(picture):
    dim = picture // 3
    dim[4:20:3, 4:40] = 255
    return dim


@given(st.integers(0, 3), st.booleans(), st.sampled_from([np.asarray, in_a_border, under_text]))
def test_a_turned_copy_joins_its_frame_and_a_shared_border_joins_nothing(turns, flip, dress):
    frames = [dress(tissue(seed)) for seed in range(15)]
    copy = np.rot90(frames[3][::-1] if flip else frames[3], turns)
    assert sets([*frames, copy]) == [*range(15), 3]


def test_turned_copies_are_found_among_thousands():
    frames = [tissue(seed) for seed in range(2500)]
    copies = [np.rot90(frames[k * 100].T, k) for k in range(25)]
    assert sets(frames + copies) == [*range(2500), *range(0, 2500, 100)]


def test_a_mirrored_copy_across_a_fixed_split_is_refused(tmp_path):
    write_folder(tmp_path, ["train/a", "test/b"])
    save(tmp_path / "images/train/c.png", noise(1)[:, ::-1])
    assert "are duplicates" in vcebench.check_data(tmp_path).problems[0]


def manifest(root, header, cells, names="abcdef", **options):
    rows = (f"images/{n}.png,masks/{n}.png,{c}\n" for n, c in zip(names, cells, strict=True))
    (write_folder(root, names) / "m.csv").write_text(f"image,mask,{header}\n{''.join(rows)}")
    return vcebench.check_data(root / "m.csv", options=options)


def test_every_column_and_subfolder_binds(tmp_path):
    cells = ["g1,ida", "g2,ida", "g3,ole", "g3,eva", "g4,jan", "g5,tom"]
    names = ["u/a", "v/b", "w/c", "x/d", "y/e", "y/f"]
    found = manifest(tmp_path, "group,Patient ID", cells, names)
    assert found.largest_groups == {"g1": 2, "g3": 2, "g4": 2}
    assert (
        manifest(tmp_path, "group,Patient ID", cells, names, group_column="patient id").groups == 5
    )


@pytest.mark.parametrize(
    ("heading", "asked", "answer"),
    [
        ("StudyInstanceUID", "name a patient", {"group_column": ["StudyInstanceUID"]}),
        ("exam", "name a patient", {"skip_columns": ["exam"]}),
        ("source_video", "name a patient", {"group_column": ["source_video"]}),
        ("Patient (anonymised)", "name a patient", {"group_column": ["Patient (anonymised)"]}),
        ("is_test", "the split", {"skip_columns": ["is_test"]}),
        ("cv fold", "the split", {"skip_columns": ["cv fold"]}),
    ],
)
def test_a_column_like_an_id_or_a_split_is_asked_about(tmp_path, heading, asked, answer):
    assert asked in manifest(tmp_path, heading, "001122").problems[0]
    assert manifest(tmp_path, heading, "001122", **answer).problems == []
    assert manifest(tmp_path, "frame_number", "001122").problems == []


def test_a_column_is_judged_by_what_it_holds(tmp_path):
    assert "the split" in manifest(tmp_path, "phase", ["train", "eval"] * 3).problems[0]
    assert manifest(tmp_path, "sample_id", "012345").problems == []
    assert manifest(tmp_path, "patient,exam", ["a,1", "a,1", "b,2"] * 2).problems == []
    (tmp_path / "m.csv").write_text("frame,filename,label,seg\n7,images/a.png,blood,masks/a.png")
    assert vcebench.check_data(tmp_path / "m.csv").foreground_pixels == 100


def test_a_patient_is_one_group_however_it_is_spelt(tmp_path):
    found = manifest(tmp_path / "m", "patient", ["004", "4.0", "P-1", "p01", "1-11", "11-1"])
    assert found.largest_groups == {"004": 2, "p-1": 2, "1-11": 1, "11-1": 1}
    root = write_folder(tmp_path / "f", ["p01/a", "p1/b", "p10/c"])
    save(root / "images/unlabeled/p10/d.png", noise(9))
    assert vcebench.check_data(root).largest_groups == {"p01": 2, "p10": 2}


def test_a_patient_in_two_subfolders_is_asked_about(tmp_path):
    write_folder(tmp_path, [f"{kind}/Patient{n}/a" for kind in ("ulcer", "blood") for n in "123"])
    (problem,) = vcebench.check_data(tmp_path).problems
    answers = re.findall(r"set group: '(.+?)'", problem)
    found = [vcebench.check_data(tmp_path, options={"group": answer}) for answer in answers]
    assert [(one.groups, one.problems) for one in found] == [(3, []), (2, [])]


@pytest.mark.parametrize("form", ["{}Dataset", "{}_data", "{}_Folder"])
def test_folders_named_after_the_sides_fix_the_split(tmp_path, form):
    sides = ["Train", "Val", "Val", "Test", "Test", "Test"]
    write_folder(tmp_path, [f"{form.format(side)}/{n}" for n, side in enumerate(sides)])
    (split,) = vcebench.check_data(tmp_path).splits
    assert [split[side]["frames"] for side in ("train", "val", "test")] == [1, 2, 3]


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("Patient 04", "patient4"),
        ("2021-05-12/PATIENT-004b", "patient4"),
        ("P04_exam", "patient4"),
        ("patient40", None),
        ("exam_0012", "12"),
        ("other_0012", None),
        ("IdaLund_2", "ida lund"),
        ("clip7", "clip_7.mp4"),
    ],
)
def test_the_pool_finds_its_patient_however_the_name_is_spelt(name, group):
    known = KnownGroups((name, name) for name in ["patient4", "12", "ida lund", "clip_7.mp4"])
    assert known.named_in(name, None) == group


def test_videos_follow_their_patients_and_strangers_are_counted(tmp_path):
    root = write_folder(tmp_path / "data", [f"p{number}/a" for number in range(5)])
    (tmp_path / "exams").mkdir()
    for number in range(6):
        write_video(tmp_path / f"exams/P {number:02}.mkv", [noise(50 + number)])
    found = roles(tmp_path, name="folder", root=root, unlabelled="exams")
    for number in range(5):
        assert (f"unlabelled/P 0{number}_000000" in found) == (found[f"p{number}/a"] == "labelled")
    notes = vcebench.check_data(root, options={"unlabelled": str(tmp_path / "exams")}).notes
    assert "other patients: 1, such as 'p 05'" in notes[0]


def test_negatives_reach_the_test_side_of_a_fixed_split(tmp_path):
    root = write_folder(tmp_path / "data", ["train/p1/a", "train/p2/a", "train/p2/b", "test/p3/a"])
    for seed, name in enumerate(["p1", "p3", *(f"other{n}" for n in range(8))], 10):
        save(tmp_path / f"healthy/{name}/x.png", noise(seed))
    found = roles(tmp_path, name="folder", root=root, negatives="healthy")
    assert (found["negatives/p1/x"], found["negatives/p3/x"]) == ("labelled", "test")
    assert sum(role == "test" for name, role in found.items() if "other" in name) == 2


def test_lists_beside_the_data_fix_the_split_and_the_leak_rules_hold(tmp_path):
    root = write_folder(tmp_path / "data", ["p1/a", "p1/b", "p2/a", "p3/a"])
    (root / "train.txt").write_text("p1/a\np1/b\n")
    (root / "test.txt").write_text("p2/a.png\n")
    assert roles(tmp_path, name="folder", root=root) == {
        "p1/a": "labelled",
        "p1/b": "labelled",
        "p2/a": "test",
    }
    assert "No list names 1 frame with masks" in vcebench.check_data(root).notes[1]
    (root / "test_b.txt").write_text("p1/b")
    assert "Choose with lists:" in vcebench.check_data(root).problems[0]
    with pytest.raises(vcebench.InputError, match="share the group 'p1'"):
        roles(tmp_path, name="folder", root=root, lists={"test": "data/test_b.txt"})
    assert len(roles(tmp_path, name="folder", root=root, lists={})) == 4
    (root / "test_b.txt").rename(root / "val_log.csv").write_text("epoch,loss")
    assert "set lists: {}" in vcebench.check_data(root).problems[0]


def test_any_dataset_takes_lists(tmp_path):
    (tmp_path / "held.txt").write_text("clip001_000\nclip001_001\n")
    found = roles(tmp_path, name="synthetic", clips=3, frames=2, lists={"test": "held.txt"})
    assert [name for name, role in found.items() if role == "test"] == [
        "clip001_000",
        "clip001_001",
    ]
    assert len(found) == 6
