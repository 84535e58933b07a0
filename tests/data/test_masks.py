import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw

import vcebench
from support import noise, save, square
from vcebench.media.mask_files import MaskFile
from vcebench.media.masks import MaskRule


def read_mask(path, values=None, threshold=None):
    return MaskRule(values, threshold).read(MaskFile(path))[0]


def disc(scale=1):
    canvas = Image.new("L", (64 * scale,) * 2)
    ImageDraw.Draw(canvas).ellipse([scale * v for v in (10, 14, 45, 52)], 255)
    return canvas


DISC = np.asarray(disc()) > 0


def painted(on, off, dtype=np.uint8):
    return np.where(DISC[..., None], on, off).astype(dtype).squeeze()


def palette(colours, foreground):
    image = Image.fromarray(painted(foreground, 1 - foreground))
    image.putpalette(colours)
    return image


EXACT = {
    "0-1.png": painted(1, 0),
    "0-255.bmp": painted(255, 0),
    "1-bit.png": DISC,
    "16-bit.png": painted(65535, 0, np.uint16),
    "16-bit-ones.tif": painted(1, 0, np.uint16),
    "float.tif": painted(1, 0, np.float32),
    "palette.png": palette([0, 0, 0, 128, 0, 0], 1),
    "black-is-index-1.png": palette([255, 255, 255, 0, 0, 0], 0),
    "palette.tif": palette([0, 255, 0, 0, 0, 0], 0),
    "blue.png": painted([0, 0, 200], 0),
    "rgb-ones.png": painted([1, 1, 1], 0),
    "opaque.png": painted([255, 0, 0, 255], [0, 0, 0, 255]),
    "see-through.png": painted([255, 0, 0, 128], [255, 255, 255, 0]),
    "alpha-only.png": painted([0, 0, 0, 255], 0),
    "grey-alpha.png": painted([255, 255], [255, 0]),
}


@pytest.mark.parametrize("name", EXACT)
def test_every_encoding_gives_the_same_foreground(tmp_path, name):
    assert np.array_equal(read_mask(save(tmp_path / name, EXACT[name])), DISC)


@pytest.mark.parametrize("quality", [60, 75, 95])
@pytest.mark.parametrize("colour", [255, 128, [255, 255, 255], [255, 0, 0], [0, 200, 0]])
def test_jpeg_noise_is_not_foreground(tmp_path, quality, colour):
    found = read_mask(save(tmp_path / "m.jpg", painted(colour, 0), quality=quality))
    assert (found != DISC).sum() <= 0.01 * DISC.sum()


@pytest.mark.parametrize("method", [Image.Resampling.BOX, Image.Resampling.LANCZOS])
@pytest.mark.parametrize("scale", [2, 8])
def test_anti_aliased_edges_are_cut_half_way(tmp_path, method, scale):
    soft = np.asarray(disc(scale).resize((64, 64), method))
    assert np.array_equal(read_mask(save(tmp_path / "m.png", soft)), soft > 127)


@pytest.mark.parametrize(
    ("name", "pixels", "listed"),
    [
        ("m.png", square() + square(top=20, value=128), "0, 128, 255"),
        ("m.png", square(value=1) + square(top=20, side=1, value=2), "0, 1, 2"),
        (
            "m.png",
            square() + square(top=20, side=2, value=85) + square(top=26, side=2, value=170),
            "85",
        ),
        ("m.png", np.dstack([square(), square(top=20), square(value=0)]), "'#00ff00', '#ff0000'"),
        ("m.png", painted([255, 0, 0], 255), "'#ff0000', '#ffffff'"),
        ("m.jpg", square() + square(top=20, value=128), "255"),
        ("m.jpg", np.dstack([square(), square(top=20), square(value=0)]), "#"),
    ],
)
def test_an_open_meaning_is_asked_about(tmp_path, name, pixels, listed):
    with pytest.raises(
        vcebench.InputError, match=rf"{name}: holds .*{listed}.*Which are foreground"
    ):
        read_mask(save(tmp_path / name, pixels))


def test_classes_map_values_and_colours(tmp_path):
    expected = square(value=2) + square(top=20, value=1)
    grey = save(
        tmp_path / "g.png", square() + square(top=20, value=128) + square(top=0, side=2, value=9)
    )
    assert np.array_equal(read_mask(grey, {"a": [128], "background": [9], "b": [255]}), expected)
    colour = save(tmp_path / "c.png", np.dstack([square(), square(top=20), square(value=0)]))
    assert np.array_equal(read_mask(colour, {"a": ["#00ff00"], "b": ["red"]}), expected)
    with pytest.raises(vcebench.InputError, match=r"no class lists \(9\)"):
        read_mask(grey, {"a": [128], "b": [255]})


def test_frames_become_rgb(tmp_path):
    grey = noise(0)[..., 0]
    tifffile.imwrite(
        tmp_path / "p.tif",
        np.stack([grey] * 3),
        photometric="rgb",
        planarconfig="separate",
        compression="lzw",
    )
    save(tmp_path / "grey.png", grey)
    save(tmp_path / "deep.png", grey.astype(np.uint16) * 257)
    save(tmp_path / "rgba.png", np.dstack([grey] * 4))
    for path in tmp_path.iterdir():
        assert np.array_equal(vcebench.read_frame(path), np.dstack([grey] * 3)), path


def test_an_image_over_the_limit_is_refused_from_its_header(tmp_path):
    path = save(tmp_path / "huge.png", Image.new("1", (6000, 6000)))
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(vcebench.InputError, match="6000 x 6000 is over the limit"):
        vcebench.read_frame(path)


def test_a_wholly_transparent_mask_is_empty(tmp_path):
    assert not read_mask(
        save(tmp_path / "m.png", painted([255, 255, 255, 0], [255, 255, 255, 0]))
    ).any()


def test_a_12_bit_frame_is_not_read_as_black(tmp_path):
    with pytest.raises(vcebench.InputError, match="range is unknown"):
        vcebench.read_frame(save(tmp_path / "f.png", noise(0)[..., 0].astype(np.uint16) * 16))


@given(
    arrays(bool, (7, 9)),
    st.sampled_from([1, 7, 128, 255, [0, 90, 0], [255, 255, 255]]),
    st.sampled_from(["png", "bmp", "tif", "gif", "webp"]),
    st.sampled_from([None, "RGB", "RGBA"]),
)
def test_a_mask_gives_the_same_pixels_however_it_is_saved(tmp_path_factory, mask, ink, kind, mode):
    image = Image.fromarray((mask[..., None] * np.array(ink)).astype(np.uint8).squeeze())
    path = tmp_path_factory.getbasetemp() / f"any.{kind}"
    save(path, image.convert(mode), **({"lossless": True} if kind == "webp" else {}))
    assert np.array_equal(read_mask(path), mask)
    named = ink if isinstance(ink, int) else f"#{bytes(ink).hex()}"
    assert np.array_equal(read_mask(path, {"unused": [201], "blood": [named]}), 2 * mask)


def test_an_inverting_look_up_table_is_not_applied(tmp_path):
    tifffile.imwrite(tmp_path / "m.tif", painted(255, 0), photometric="miniswhite")
    for values in (None, {"blood": [255]}):
        assert np.array_equal(read_mask(tmp_path / "m.tif", values), DISC)


def test_named_values_may_have_soft_edges(tmp_path):
    soft = 255 - np.asarray(disc(8).resize((64, 64), Image.Resampling.BOX))
    found = read_mask(save(tmp_path / "m.png", soft), {"blood": [0], "background": [255]})
    assert np.array_equal(found, soft < 128)


def test_a_jpeg_of_zeros_and_ones_is_never_a_negative(tmp_path):
    path = save(tmp_path / "m.jpg", painted(1, 0), quality=95)
    for threshold in (None, 0.5):
        with pytest.raises(vcebench.InputError, match="blurs a 0/1 mask"):
            read_mask(path, threshold=threshold)
