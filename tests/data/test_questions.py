"""Data that can be read in two ways is asked about, and the advice works when it is followed."""

import json
import re

import numpy as np
import pytest
from PIL import Image
from ruamel.yaml import YAML

import vcebench
from support import cli, noise, save, square, write_folder

INSTANCES = np.pad(
    np.arange(1, 41, dtype=np.uint8).reshape(5, 8).repeat(3, 0).repeat(3, 1), ((8, 9), (4, 4))
)


def with_masks(root, *masks, suffix="png"):
    for number, mask in enumerate(masks):
        save(root / f"images/{number}.png", noise(number))
        save(root / f"masks/{number}.{suffix}", mask)
    return root


def advised(root):
    """What `data check` finds once the first advice of its first problem is followed."""
    problem = vcebench.check_data(root).problems[0]
    advice = re.search(r"(?:set|as in) (classes: \{.*?\}|threshold: [\d.]*\d)", problem)[1]
    return vcebench.check_data(root, options=YAML(typ="safe").load(advice))


@pytest.mark.parametrize(
    ("masks", "suffix", "pixels"),
    [
        ([255 - square()] * 2, "png", 200),
        ([255 - square(side=16)] * 2, "jpg", 512),
        ([INSTANCES], "png", 360),
        ([square() + square(top=25, side=2, value=9), square()], "png", 200),
        ([square(top=6, left=6, side=14) - square(value=254)], "png", 100),
        ([square(value=1), square(value=2)], "png", 200),
        ([square(value=1) + 1], "png", 100),
        ([np.uint8([[68, 1, 84], [253, 231, 36]])[square(value=1)]], "png", 100),
    ],
)
def test_the_advice_gives_the_right_pixels(tmp_path, masks, suffix, pixels):
    found = advised(with_masks(tmp_path, *masks, suffix=suffix))
    assert (found.foreground_pixels, found.problems) == (pixels, [])


@pytest.mark.parametrize(
    ("mask", "classes"),
    [
        (square(value=1) + square(top=25, side=3), {"blood": 1, "Ignore": 255, "Background": 0}),
        (square() + square(top=25, side=3, value=200), {"blood": 255, "background": 200}),
        (square().astype(np.uint16), None),
    ],
)
def test_a_threshold_leaves_stated_values_alone(tmp_path, mask, classes):
    options = {"classes": classes, "threshold": 0.5}
    found = vcebench.check_data(with_masks(tmp_path, mask), options=options)
    assert (found.foreground_pixels, len(found.classes), found.problems) == (100, 1, [])


def test_real_specks_take_a_threshold(samples):
    assert advised(samples / "CVC-ClinicDB-specks").foreground_pixels == 20_798


@pytest.mark.parametrize(
    ("width", "stored", "options"),
    [
        (48, True, {}),
        (48, False, {}),
        (32, True, {"drawn_on": "stored"}),
        (32, False, {"drawn_on": "upright"}),
    ],
)
def test_a_mask_turns_with_its_photo(tmp_path, width, stored, options):
    upright, exif = np.pad(square(top=2), ((0, 0), (0, width - 32))), Image.Exif()
    exif[0x0112] = 6
    save(tmp_path / "plain/images/a.png", upright)
    save(tmp_path / "plain/masks/a.png", upright)
    save(tmp_path / "photo/images/a.png", np.rot90(upright), exif=exif)
    save(tmp_path / "photo/masks/a.png", np.rot90(upright) if stored else upright)
    found = vcebench.check_data(tmp_path / "photo", options=options)
    assert found.fingerprint == vcebench.check_data(tmp_path / "plain").fingerprint
    assert ("drawn_on" in str(vcebench.check_data(tmp_path / "photo").problems)) == bool(options)


def test_names_that_differ_in_identity_pair_only_when_told(tmp_path):
    save(tmp_path / "images/21_training.png", noise(0))
    save(tmp_path / "masks/21_manual1.gif", square())
    assert "pair_by" in vcebench.check_data(tmp_path).problems[0]
    assert vcebench.check_data(tmp_path, options={"pair_by": r"^\d+"}).foreground_pixels == 100


def test_numbered_masks_of_one_frame_give_their_union(tmp_path):
    save(tmp_path / "scan (1).png", noise(0))
    save(tmp_path / "scan (1)_mask.png", square())
    save(tmp_path / "scan (1)_mask_1.png", square(top=13))
    found = vcebench.check_data(tmp_path)
    assert (found.frames, found.foreground_pixels, found.problems) == (1, 150, [])
    assert "paired without 'mask'" in found.notes[1]


def test_every_file_is_read_or_named(tmp_path):
    root = write_folder(tmp_path / "data", ["p1/a", "p2/a"])
    (root / "masks/p3").mkdir()
    for name in ("masks/p3/a.npy", "images/p1/b.dcm", "notes.docx", "../pool/exam.gvf"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("x")
    (root / "images/p4").symlink_to(tmp_path / "unplugged")
    found = vcebench.check_data(root, options={"unlabelled": str(tmp_path / "pool")})
    for name in ("a.npy", "b.dcm", "p4: this link leads nowhere", "exam.gvf: is neither"):
        assert name in str(found.problems)
    assert "notes.docx" in found.notes[0]


def test_names_with_accents_survive_an_ascii_locale(tmp_path, monkeypatch):
    write_folder(tmp_path, ["Zo\u00eb/1", "Al/1"])
    rows = "".join(f"images/{n}/1.png,masks/{n}/1.png,{n}\n" for n in ("Zoe\u0308", "Al"))
    (tmp_path / "m.csv").write_text(f"image,mask,patient\n{rows}", encoding="utf-8")
    expected = vcebench.check_data(tmp_path / "m.csv")
    assert (expected.largest_groups, expected.problems) == ({"zo\u00eb": 1, "al": 1}, [])
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    found = json.loads(cli("data", "check", tmp_path / "m.csv", "--json", cwd=tmp_path).stdout)
    assert (found["fingerprint"], found["problems"]) == (expected.fingerprint, [])
