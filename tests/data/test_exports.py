"""Folders as annotation tools export them, read with no options."""

import json

import numpy as np
import openpyxl
import pytest
from PIL import Image

import vcebench
from support import noise, save, square, write_folder

TWO = square(value=1) + square(top=20, side=5, value=2)
WITH_VOID = TWO + square(top=0, side=3, value=255)
COLOURS = np.zeros((256, 3), np.uint8)
COLOURS[[1, 2, 255]] = [200, 10, 10], [9, 9, 9], [224, 224, 192]
LABEL_MAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\nblood:200,10,10::\nclot:9,9,9::\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def read(root, **options):
    found = vcebench.check_data(root, options=options)
    assert found.problems == []
    sides = [found.splits[0][side]["frames"] for side in ("train", "val", "test")]
    return found.classes, found.foreground_pixels, sides


def as_palette(mask):
    image = Image.fromarray(mask)
    image.putpalette(COLOURS.tobytes())
    return image


@pytest.mark.parametrize("mask", [COLOURS[WITH_VOID], as_palette(WITH_VOID), WITH_VOID])
def test_cvat_and_pascal_voc(tmp_path, mask):
    for number in range(4):
        save(tmp_path / f"JPEGImages/{number}.jpg", noise(number))
        save(tmp_path / f"SegmentationClass/{number}.png", mask)
        save(tmp_path / f"SegmentationObject/{number}.png", square())
        write(tmp_path / f"Annotations/{number}.xml", "<annotation/>")
    for name, ids in {"train": "0\n1\n2\n", "val": "3\n", "trainval": "0\n1\n2\n3\n"}.items():
        write(tmp_path / f"ImageSets/Segmentation/{name}.txt", ids)
    write(tmp_path / "labelmap.txt", LABEL_MAP)
    assert read(tmp_path) == (["blood", "clot"], 500, [3, 1, 0])
    assert read(tmp_path, classes={"any": "blood", "background": "clot"})[:2] == (["any"], 400)


def test_mmsegmentation(tmp_path):
    for number, side in enumerate(["train", "train", "val"]):
        save(tmp_path / f"img_dir/{side}/{number}.webp", noise(number))
        save(tmp_path / f"ann_dir/{side}/{number}.png", WITH_VOID)
    assert read(tmp_path) == (["class 1", "class 2"], 375, [2, 1, 0])


def test_nnunet_never_trains_on_its_test_images(tmp_path):
    for number, side in enumerate(["Tr", "Tr", "Ts"]):
        save(tmp_path / f"images{side}/c{number}_0000.png", noise(number))
    for number in range(2):
        save(tmp_path / f"labelsTr/c{number}.png", TWO)
    write(tmp_path / "dataset.json", {"labels": {"background": 0, "blood": 1, "ignore": 2}})
    assert (read(tmp_path), vcebench.check_data(tmp_path).frames) == (
        (["blood"], 200, [1, 0, 1]),
        2,
    )
    save(tmp_path / "labelsTs/c2.png", TWO)
    assert read(tmp_path) == (["blood"], 300, [2, 0, 1])


def test_roboflow_masks_and_their_augmented_copies(tmp_path):
    for number, name in enumerate(["train/a", "train/a", "valid/b", "test/c"]):
        stem = tmp_path / f"{name}_jpg.rf.{number:032x}"
        save(stem.with_name(f"{stem.name}.jpg"), noise(number))
        save(stem.with_name(f"{stem.name}_mask.png"), TWO)
        write(
            stem.with_name("_classes.csv"), "Pixel Value, Class\n0, background\n1, blood\n2, clot"
        )
    write(tmp_path / "README.roboflow.txt", "Exported")
    assert read(tmp_path) == (["blood", "clot"], 500, [2, 1, 1])
    assert vcebench.check_data(tmp_path).groups == 3


def test_yolo_polygons(tmp_path):
    polygon = "1 0.25 0.5 0.5 0.5 0.5 0.75 0.25 0.75\n"
    for number, (side, text) in enumerate([("train", polygon), ("train", ""), ("held", polygon)]):
        save(tmp_path / f"{side}/images/{number}.png", noise(number, 24, 40))
        write(tmp_path / f"{side}/labels/{number}.txt", text)
    write(tmp_path / "data.yaml", "train: ../train/images\nval: ../held/images\nnames: [a, b]")
    assert read(tmp_path) == (["a", "b"], 2 * 10 * 6, [2, 1, 0])
    write(tmp_path / "train/labels/1.txt", "0 0.5 0.5 0.2 0.2")
    assert "1.txt: a line is a box" in vcebench.check_data(tmp_path).problems[0]


@pytest.mark.parametrize(
    ("settings", "sides"),
    [
        ("train: [set/images/a, set/images/b]\nval: set/images/c", [3, 3, 0]),
        ("path: /content/set\ntrain: [images/a, images/c]\ntest: images/b", [4, 0, 2]),
        ("train: [C:/set/images/b, C:/set/images/c]\nval: C:/set/images/a", [5, 1, 0]),
    ],
)
def test_yolo_sides_wherever_they_were_written(tmp_path, settings, sides):
    for number, name in enumerate(["a/0", "b/0", "b/1", "c/0", "c/1", "c/2"]):
        save(tmp_path / f"set/images/{name}.png", noise(number))
        write(tmp_path / f"set/labels/{name}.txt", "0 0 0 0.25 0 0.25 0.25 0 0.25")
    write(tmp_path / "data.yaml", f"{settings}\nnames: [blood]")
    assert read(tmp_path) == (["blood"], 6 * 64, sides)


def coco(names, annotated):
    outline = {"category_id": 1, "segmentation": [8, 8, 18, 8, 18, 18, 8, 18]}
    return {
        "categories": [
            {"id": 0, "name": "project"},
            {"id": 1, "name": "blood"},
            {"id": 2, "name": "tool"},
        ],
        "images": [{"id": n, "file_name": f"{n}.png", "height": 32, "width": 32} for n in names],
        "annotations": [outline | {"image_id": name} for name in annotated],
    }


def test_coco_never_takes_another_patients_image(tmp_path):
    for number in range(3):
        save(tmp_path / f"p{number}/images/0.png", noise(number))
        write(tmp_path / f"p{number}/annotations/instances.json", coco("0", "0"))
    assert read(tmp_path) == (["blood"], 300, [2, 0, 1])
    save(tmp_path / "p1/images/7.png", noise(7))
    write(tmp_path / "p0/annotations/instances.json", coco("07", "07"))
    write(tmp_path / "train_test_split.json", coco(["p2/7"], ["p2/7"]))
    problems = "".join(vcebench.check_data(tmp_path).problems)
    for text in ["'7.png' was not found", "'p2/7.png' was not found", "holds several splits"]:
        assert text in problems


def test_cvat_coco_with_a_box_of_a_dropped_label(tmp_path):
    for number in range(4):
        save(tmp_path / f"images/default/{number}.png", noise(number))
    content = coco("012", "012")
    content["annotations"].append({"image_id": "0", "category_id": 2, "segmentation": []})
    write(tmp_path / "annotations/instances_default.json", content)
    options = {"classes": {"blood": "blood", "background": "tool"}}
    assert read(tmp_path, **options) == (["blood"], 300, [2, 0, 1])
    assert "Images not read: 1" in vcebench.check_data(tmp_path, options=options).notes[-1]


def test_roboflow_coco_asks_about_held_out_frames_with_no_annotation(tmp_path):
    for side, names in {"train": "01", "test": "23"}.items():
        for name in names:
            save(tmp_path / f"{side}/{name}.png", noise(int(name)))
        write(tmp_path / f"{side}/_annotations.coco.json", coco(names, names[0]))
    assert "Set unannotated: negative" in vcebench.check_data(tmp_path).problems[0]
    assert read(tmp_path, unannotated="negative") == (["blood"], 200, [2, 0, 2])


def test_label_studios_brush_masks_are_refused_with_what_to_export(tmp_path):
    save(tmp_path / "images/7.png", noise(0))
    save(tmp_path / "masks/task-7-annotation-7-by-1-tag-blood-0.png", square())
    with pytest.raises(vcebench.InputError, match=r"task ids.*Brush labels to COCO"):
        vcebench.check_data(tmp_path)


def test_a_workbook_and_a_list_of_pairs_read_as_the_folder_does(tmp_path):
    names = ["a b", "c", "d"]
    rows = [[f"images/{name}.png", f"masks/{name}.png"] for name in names]
    write(write_folder(tmp_path, names) / "pairs.txt", "\n".join(map(" ".join, rows)))
    book = openpyxl.Workbook()
    for row in [
        ["Our frames"],
        [],
        ["Image", "Mask", "Patient"],
        *([*r, 4 + n // 2] for n, r in enumerate(rows)),
    ]:
        book.active.append(row)
    book.save(tmp_path / "frames.xlsx")
    found = [vcebench.check_data(tmp_path / name) for name in ("", "pairs.txt", "frames.xlsx")]
    assert len({each.fingerprint for each in found}) == 1
    assert found[2].largest_groups == {"4": 2, "5": 1}
