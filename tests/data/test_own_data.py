import json
import os

import numpy as np
import pytest

import vcebench
from support import cli, noise, save, square, write_folder, write_model, write_suite, write_video

NAMES = [f"p{patient}_{frame}" for patient in range(6) for frame in range(2)]


def roles(tmp_path, **entry):
    ids = vcebench.split_ids(write_suite(tmp_path, datasets=[entry], budgets=["all"]))
    return dict(zip(ids["id"], ids["role"], strict=True))


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("Original/{}.tif", "Ground Truth/{}.tif"),
        ("IMAGES/{}.jpg", "labels/{}_mask.PNG"),
        ("train/images/{}.bmp", "train/masks/{}.png"),
        ("images/train/img-{}.png", "Annotations/train/ann-{}.png"),
        ("patient/frames/{}.png", "patient/gt/{}.png"),
    ],
)
def test_usual_layouts_load_with_mixed_sizes_and_litter(tmp_path, image, mask):
    for number, size in enumerate([32, 40, 48]):
        save(tmp_path / image.format(number), noise(number, size, size))
        place = save(tmp_path / mask.format(number), square(size))
    save(tmp_path / image.format(7), noise(7))
    for litter in ("._0.png", "Thumbs.db", ".DS_Store"):
        place.with_name(litter).write_text("junk")
    found = vcebench.check_data(tmp_path)
    assert (found.frames, found.labelled, found.foreground_pixels, found.problems) == (
        4,
        3,
        300,
        [],
    )


def test_every_problem_is_listed_in_one_pass_and_stops_a_run(tmp_path):
    root = write_folder(tmp_path / "data", NAMES)
    cut = root / "images/p0_0.png"
    cut.write_bytes(cut.read_bytes()[:200])
    save(root / "masks/p1_0.png", square(40))
    save(root / "masks/stray.png", square())
    (root / "masks/p2_0.png").write_text("not an image")
    done = cli("data", "check", root, "--json", cwd=tmp_path)
    found = json.loads(done.stdout)
    assert done.returncode == 1
    assert (tmp_path / found["sheet"]).read_bytes().startswith(b"\x89PNG")
    expected = [
        "stray.png: this mask has no image",
        "p0_0.png: cannot be read",
        "is 40 x 40 but",
        "p2_0.png: not a",
    ]
    assert all(text in problem for text, problem in zip(expected, found["problems"], strict=True))
    with pytest.raises(vcebench.InputError, match="is 40 x 40 but"):
        roles(tmp_path, name="folder", root=root)


def test_all_empty_masks_are_a_problem(tmp_path):
    save(write_folder(tmp_path, ["a"]) / "masks/a.png", square(value=0))
    assert "All masks are empty" in vcebench.check_data(tmp_path).problems[0]


def test_an_edit_is_seen_even_with_the_old_time_and_size(tmp_path):
    save(tmp_path / "images/a.png", noise(0))
    mask = save(tmp_path / "masks/a.bmp", square())
    before = vcebench.check_data(tmp_path).foreground_pixels, mask.stat()
    save(mask, square(side=5))
    os.utime(mask, ns=(before[1].st_atime_ns, before[1].st_mtime_ns))
    assert (before[0], vcebench.check_data(tmp_path).foreground_pixels) == (100, 25)


def test_lookalikes_stay_together_without_groups(tmp_path):
    root = write_folder(tmp_path / "data", NAMES)
    for patient in range(6):
        save(root / f"images/p{patient}_1.png", (0.9 * noise(2 * patient)).astype(np.uint8))
    found = roles(tmp_path, name="folder", root=root)
    assert all(found[f"p{patient}_0"] == found[f"p{patient}_1"] for patient in range(6))
    assert set(found.values()) == {"labelled", "val", "test"}


def test_the_pool_drops_frames_of_held_out_groups(tmp_path):
    root = write_folder(tmp_path / "data", NAMES)
    for patient in range(7):
        save(tmp_path / f"extra/P{patient}_9.png", noise(100 + patient))
    found = roles(tmp_path, name="folder", root=root, unlabelled="extra", group=r"^(\w+)_")
    for patient in range(7):
        trains = found.get(f"p{patient}_0", "labelled") == "labelled"
        assert (f"unlabelled/P{patient}_9" in found) == trains


@pytest.mark.parametrize(
    ("copy", "options", "message"),
    [
        (
            "data/images/train/x.png",
            {},
            r"'test/p2_0' \(test\) and 'train/x' \(unlabelled\) are dup",
        ),
        ("extra/x.jpg", {"unlabelled": "extra"}, "'unlabelled/x' .* are duplicates"),
        (None, {"group": r"_(\d)"}, "share the group '0'"),
    ],
)
def test_a_leaking_fixed_split_is_refused_with_its_pairs(tmp_path, copy, options, message):
    root = write_folder(tmp_path / "data", ["train/p0_0", "train/p1_1", "test/p2_0"])
    if copy:
        save(tmp_path / copy, noise(2), quality=100, subsampling=0)
    with pytest.raises(vcebench.InputError, match=message):
        roles(tmp_path, name="folder", root=root, **options)


def test_a_video_fills_a_pool_of_the_size_asked_for_and_negatives_are_scored(tmp_path, capfd):
    root = write_folder(tmp_path / "data", NAMES)
    write_video(tmp_path / "exam.mkv", (noise(200 + index) for index in range(20)))
    for index in range(10):
        save(tmp_path / f"healthy/{index}.png", noise(300 + index))
    entry = {
        "name": "folder",
        "root": root,
        "unlabelled": "exam.mkv",
        "pool": 4,
        "negatives": "healthy",
    }
    pool = [name for name, role in roles(tmp_path, **entry).items() if role == "unlabelled"]
    assert pool == [f"unlabelled/exam_{index:06}" for index in (0, 5, 10, 15)]
    plugin = write_model(tmp_path / "mine.py", "self.bias.data[1] = 99 if self.flag else -99")
    models = [{"name": "mine", "flag": marks_everything} for marks_everything in (True, False)]
    suite = write_suite(
        tmp_path, plugins=plugin, datasets=[entry], models=models, strategies="mean-teacher"
    )
    assert list(vcebench.run(suite, tmp_path / "run")["false_alarm_rate"]) == [1, 0]
    options = {"unlabelled": str(tmp_path / "exam.mkv"), "pool": 4}
    notes, shown = vcebench.check_data(root, options=options).notes, capfd.readouterr().err
    assert notes
    assert all(note in shown for note in notes)


def test_several_classes_train_and_are_reported(tmp_path):
    root = write_folder(tmp_path / "data", NAMES)
    for name in NAMES:
        save(
            root / f"masks/{name}.png",
            square() + square(top=20, value=128) + square(top=0, side=8, value=9),
        )
    entry = {"name": "folder", "root": root, "classes": {"blood": 255, "clot": 128, "ignore": 9}}
    results = vcebench.run(write_suite(tmp_path, datasets=[entry]), tmp_path / "run")
    assert vcebench.load_model(tmp_path / "run" / results["cell"][0]).classes == [
        "background",
        "blood",
        "clot",
    ]
    assert "clot (2)" in vcebench.report(tmp_path / "run", format="html", overlays=True)


CLEAN = "image,mask,group,split\n" + "".join(
    f"images/{n}.png,masks/{n}.png,{group},{split}\n"
    for n, group, split in [("a", "010", "train"), ("b", "10", "test"), ("c", "010", "train")]
)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "Bleeding study, image list\n\n" + CLEAN + ",,,\n\n",
        "sep=;\n" + CLEAN.replace(",", " ; ").replace("/", "\\"),
        CLEAN.replace("image,mask,group,split", "Image Path,MASK,Patient ID,Set").replace(
            "test", "Testing"
        ),
        CLEAN.replace(",", "\t"),
    ],
)
def test_manifests_as_people_save_them(tmp_path, text):
    (write_folder(tmp_path, "abc") / "list.csv").write_text(text, newline="")
    ids = vcebench.split_ids(
        write_suite(tmp_path, datasets=[{"name": "manifest", "root": "list.csv"}], budgets="all")
    )
    expected = [["a", "010", "labelled"], ["c", "010", "labelled"], ["b", "10", "test"]]
    assert ids[["id", "group", "role"]].to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("masks/b.png", "NA", "list.csv:3: there is no mask file 'NA'"),
        (",10,", ",,", "list.csv:3: the group is blank"),
        ("test", "tset", "list.csv:3: 'tset' is not a split"),
        ("test", "", "'b' has a mask but no split"),
    ],
)
def test_a_doubtful_manifest_row_is_named(tmp_path, old, new, message):
    (write_folder(tmp_path, "abc") / "list.csv").write_text(CLEAN.replace(old, new))
    assert message in "".join(vcebench.check_data(tmp_path / "list.csv").problems)


def test_a_blank_mask_is_unlabelled_and_a_negative_is_empty(tmp_path):
    text = CLEAN.replace("masks/a.png", "").replace("masks/c.png", "Negative")
    (write_folder(tmp_path, "abc") / "list.csv").write_text(text)
    found = vcebench.check_data(tmp_path / "list.csv")
    assert (found.frames, found.labelled, found.negative) == (3, 2, 1)


@pytest.mark.parametrize(
    ("name", "frames", "labelled"),
    [("CVC-ClinicDB", 3, 3), ("Kvasir_Capsule_Seg", 55, 55), ("coco", 3, 3), ("labelme", 8, 8)],
)
def test_public_samples_load(samples, name, frames, labelled):
    found = vcebench.check_data(samples / name)
    assert (found.frames, found.labelled, found.problems) == (frames, labelled, [])


def test_wcebleedgen_loads_as_a_plain_folder(real_data):
    found = vcebench.check_data(real_data / "WCEBleedGen/bleeding")
    assert (found.labelled, found.foreground_pixels, found.problems) == (1309, 13_378_688, [])


@pytest.mark.parametrize(
    ("values", "asks"), [((1, 2), True), ((128, 255), True), ((1, 255), False)]
)
def test_files_with_other_foreground_values_may_be_other_classes(tmp_path, values, asks):
    for name, value in zip("ab", values, strict=True):
        save(tmp_path / f"images/{name}.png", noise(value))
        save(tmp_path / f"masks/{name}.png", square(value=value))
    assert bool(vcebench.check_data(tmp_path).problems) == asks
    assert not vcebench.check_data(tmp_path, options={"classes": {"blood": list(values)}}).problems


def test_a_flat_pool_joins_the_groups_that_its_names_give(tmp_path):
    root = write_folder(tmp_path / "data", [name.replace("_", "/") for name in NAMES])
    for seed, name in enumerate(
        [*(f"P{patient}_extra" for patient in range(6)), "P10", "unknown"], 50
    ):
        save(tmp_path / f"extra/{name}.png", noise(seed))
    found = roles(tmp_path, name="folder", root=root, unlabelled="extra")
    assert all(
        (f"unlabelled/P{p}_extra" in found) == (found[f"p{p}/0"] == "labelled") for p in range(6)
    )
    notes = vcebench.check_data(root, options={"unlabelled": str(tmp_path / "extra")}).notes
    assert "2 frames have no group" in notes[0]
