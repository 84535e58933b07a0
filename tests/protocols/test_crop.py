import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vcebench
from support import LEARNS, noise, save, stored, stored_mask, write_spots, write_suite
from vcebench.suite.crop import Crop

NAMES = [f"p{patient}/{frame}" for patient in range(5) for frame in range(2)]
margins = st.integers(0, 9) | st.floats(0, 0.3)


@given(st.tuples(margins, margins, margins, margins), st.integers(30, 60), st.integers(30, 60))
def test_padding_puts_a_cut_back_in_its_place(sides, height, width):
    crop = Crop(**dict(zip(("top", "bottom", "left", "right"), sides, strict=True)))
    frame = noise(0, height, width) | 1
    back = crop.padded(part := crop.cut(frame), height, width)
    assert np.count_nonzero(back) == part.size
    assert np.array_equal(back[back > 0], frame[back > 0])


def test_a_crop_trains_as_cropped_files_do_and_is_scored_on_whole_frames(tmp_path):
    whole = write_spots(tmp_path / "whole", NAMES)
    for path in (tmp_path / "whole").rglob("*.png"):
        part = np.asarray(Image.open(path))[8:, :30]
        save(tmp_path / "cut" / path.relative_to(tmp_path / "whole"), part)
    datasets = [
        whole | {"crop": {"top": 8, "right": 0.25}, "label": "cropped"},
        {"name": "folder", "root": tmp_path / "cut", "label": "cut"},
        whole | {"label": "whole"},
    ]
    suite = write_suite(tmp_path, datasets=datasets, budgets=["all"], train=LEARNS)
    cropped, cut, plain = vcebench.run(suite, run := tmp_path / "run")["cell"]
    weights = [(run / cell / "weights.safetensors").read_bytes() for cell in (cropped, cut, plain)]
    assert weights[0] == weights[1] != weights[2]
    lines, model = stored(run, cropped, "frames.csv"), vcebench.load_model(run / cropped)
    assert set(zip(lines["pixels"], lines["true"], strict=True)) == {(32 * 40, 144)}
    for name in lines["id"]:
        expected = np.pad(stored_mask(run, cut, name), ((8, 0), (0, 10)))
        assert expected.any()
        assert np.array_equal(stored_mask(run, cropped, name), expected)
        assert np.array_equal(model(tmp_path / f"whole/images/{name}.png"), expected)
    assert "Some rows were cropped by 8 px from the top, 25% from the right" in vcebench.report(
        run, format="md"
    )
    save(tmp_path / "small.png", noise(0, 8, 8))
    assert "too small" in vcebench.predict(model, tmp_path / "small.png", run / "out").problems[0]
    with pytest.raises(vcebench.InputError, match="share size, crop and classes"):
        vcebench.load_model(run / cropped, run / plain)


def test_what_a_crop_takes_is_said_and_a_senseless_one_is_refused(tmp_path):
    write_spots(tmp_path, NAMES)
    assert "The crop cuts into" in vcebench.check_data(tmp_path, options={"crop": 0.4}).notes[-1]
    assert "leaves nothing" in vcebench.check_data(tmp_path, options={"crop": 16}).problems[0]
    for crop in (0.7, 2.5, True, "10%", [1, 2], {"up": 1}):
        with pytest.raises(vcebench.InputError, match=r"crop|'up'"):
            vcebench.check_data(tmp_path, options={"crop": crop})
