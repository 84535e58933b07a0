import base64
import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle

import vcebench
from support import noise, save, square, write_suite
from vcebench_plugins.datasets.coco import coco
from vcebench_plugins.datasets.labelme import labelme


def annotate(path, *shapes, **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = {
        "shapes": [{"label": "blood"} | shape for shape in shapes],
        "imagePath": f"{path.stem}.png",
    }
    path.write_text(json.dumps(content | fields))


BOX = {"shape_type": "rectangle", "points": [[17, 17], [8, 8]]}
CORNERS = [[8, 8], [17, 8], [17, 17], [8, 17]]


@pytest.mark.parametrize(
    ("shape", "pixels"),
    [
        (BOX, 100),
        ({"points": CORNERS}, 100),
        ({"shape_type": "oriented_rectangle", "points": CORNERS}, 100),
        ({"shape_type": "circle", "points": [[16, 16], [16, 26]]}, np.pi * 10.5**2),
        ({"shape_type": "point", "points": [[16, 16]]}, np.pi * 5.5**2),
        ({"shape_type": "line", "points": [[5, 16], [24, 16]]}, 200),
        ({"shape_type": "linestrip", "points": [[5, 16], [9, 16], [24, 16]]}, 200),
    ],
)
def test_shapes_cover_their_areas(tmp_path, shape, pixels):
    save(tmp_path / "a.png", noise(0))
    annotate(tmp_path / "a.json", shape)
    assert labelme(tmp_path).records[0].mask.read().sum() == pytest.approx(pixels, rel=0.03)


def test_a_mask_shape_and_an_embedded_image(tmp_path):
    embedded = [
        base64.b64encode(save(tmp_path / "x.png", p).read_bytes()).decode()
        for p in (noise(0), square(12, 2, 2))
    ]
    (tmp_path / "x.png").unlink()
    annotate(
        tmp_path / "a.json",
        {"shape_type": "mask", "points": [[6, 6], [17, 17]], "mask": embedded[1]},
        imageData=embedded[0],
    )
    (record,) = labelme(tmp_path).records
    assert np.array_equal(record.image.read(), noise(0))
    assert np.array_equal(record.mask.read(), square(value=1))


def test_shapes_lie_on_the_photo_as_exif_turns_it(tmp_path):
    exif, upright = Image.Exif(), np.zeros((32, 48, 3), np.uint8)
    upright[8:18, 8:18], exif[0x0112] = 255, 6
    save(tmp_path / "a.jpg", np.rot90(upright), exif=exif)
    annotate(tmp_path / "a.json", BOX, imagePath="C:\\old\\a.jpg")
    (record,) = labelme(tmp_path).records
    assert np.array_equal(vcebench.read_frame(record.image)[..., 0] > 127, record.mask.read())


def test_a_file_never_takes_another_patients_image(tmp_path):
    save(tmp_path / "ben/1.png", noise(0))
    annotate(tmp_path / "ann2/1.json", BOX)
    assert "its image '1.png' was not found" in labelme(tmp_path).problems[0]


def test_faults_name_their_files(tmp_path):
    for seed, name in enumerate("abcd"):
        save(tmp_path / f"{name}.png", noise(seed))
    (tmp_path / "a.json").write_text('{"shapes": [')
    annotate(tmp_path / "b.json", {"points": CORNERS[:2]})
    annotate(tmp_path / "c.json", BOX, imageHeight=40, imageWidth=32)
    annotate(tmp_path / "d.json", BOX | {"label": "blod"})
    problems = "\n".join(
        vcebench.check_data(tmp_path, options={"classes": {"blood": "Blood"}}).problems
    )
    for text in [
        "a.json: is not valid",
        "b.json: a polygon has only 2",
        "c.json: the mask is 32 x 40",
        "d.json: the label 'blod'",
    ]:
        assert text in problems


def test_the_papers_set_up_runs(tmp_path):
    """Kvasir-Capsule's names, with LabelMe files for some frames in a folder of their own."""
    for seed in range(12):
        save(tmp_path / f"Blood - fresh/video{seed % 3}_{seed}.jpg", noise(seed))
        if seed < 9:
            annotate(tmp_path / f"json/video{seed % 3}_{seed}.json", BOX)
    entry = {"name": "labelme", "root": "json", "images": "Blood - fresh", "group": "^(.+)_"}
    results = vcebench.run(
        write_suite(tmp_path, datasets=[entry], strategies="mean-teacher", budgets=4),
        tmp_path / "run",
    )
    ids = json.loads((tmp_path / "run" / results["cell"][0] / "ids.json").read_text())
    assert {role: len(names) for role, names in ids.items()} == {
        "labelled": 4,
        "unlabelled": 4,
        "test": 3,
    }


@pytest.mark.parametrize(
    ("source", "drawn"),
    [
        ("latest/tutorial/apc2016_obj3.json", "apc2016_obj3/label.png"),
        ("v4.6.0/tutorial/apc2016_obj3.json", "apc2016_obj3_json/label.png"),
        ("v3.0.0/tutorial/apc2016_obj3.json", "apc2016_obj3_json/label.png"),
        (
            "latest/semantic_segmentation/data_annotated/2011_000003.json",
            "../data_dataset_voc/SegmentationClass/2011_000003.png",
        ),
        (
            "v3.0.0/semantic_segmentation/data_annotated/2011_000003.json",
            "../data_dataset_voc/SegmentationClass/2011_000003.png",
        ),
    ],
)
def test_masks_match_labelmes_own_label_images(samples, source, drawn):
    file = samples / "labelme" / source
    ours, theirs = labelme(file).records[0].mask.read(), np.asarray(Image.open(file.parent / drawn))
    theirs = np.where((ours == vcebench.IGNORE) & (theirs == 0), 255, theirs)  # Version 3 drew 0.
    # Class numbers differ, so each of theirs is matched with the one of ours that it overlaps most.
    agreeing = sum(np.bincount(ours[theirs == value]).max() for value in np.unique(theirs))
    assert agreeing / ours.size > 0.998
    assert np.mean((ours > 0) == (theirs > 0)) > 0.998


def test_coco_polygons_and_both_kinds_of_rle_agree(tmp_path):
    packed = rle.encode(np.asfortranarray(square(value=1)))
    outlines = [
        [[8, 8, 18, 8, 18, 18, 8, 18]],
        {"size": [32, 32], "counts": packed["counts"].decode()},
        {"size": [32, 32], "counts": [8 * 32 + 8, *[10, 22] * 9, 10, 14 + 14 * 32]},
    ]
    content = {
        "images": [
            {"id": i, "file_name": f"{i}.png", "height": 32, "width": 32, "video": "v"}
            for i in range(4)
        ],
        "categories": [{"id": 7, "name": "blood"}],
        "annotations": [
            {"image_id": i, "category_id": 7, "segmentation": s} for i, s in enumerate(outlines)
        ],
    }
    for index in range(4):
        save(tmp_path / f"images/{index}.png", noise(index))
    (tmp_path / "coco.json").write_text(json.dumps(content))
    *drawn, bare = coco(tmp_path, group_column="video").records
    assert [np.array_equal(record.mask.read(), square(value=1)) for record in drawn] == [True] * 3
    assert (bare.mask, bare.group) == (None, "v")
    assert coco(tmp_path, unannotated="negative").records[3].mask is vcebench.NO_FOREGROUND


def test_a_dropped_label_erases_nothing_and_an_ignored_one_is_kept(tmp_path):
    save(tmp_path / "a.png", noise(0))
    fold = {"label": "fold", "shape_type": "rectangle", "points": [[0, 0], [31, 31]]}
    glare = {"label": "__ignore__", "shape_type": "rectangle", "points": [[8, 8], [9, 17]]}
    annotate(tmp_path / "a.json", BOX, fold, glare)
    found = labelme(tmp_path, classes={"blood": ["blood"], "background": ["fold"]})
    expected = square(value=1)
    expected[8:18, 8:10] = vcebench.IGNORE
    assert np.array_equal(found.records[0].mask.read(), expected)
