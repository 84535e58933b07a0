"""The qualitative figure, and outside rows as baselines."""

import io

import numpy as np
import pandas as pd
import pytest

import vcebench
from support import noise, write_folder, write_suite


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("figure"), [f"p{n}/1" for n in range(10)]
    data = {"name": "folder", "root": write_folder(folder / "data", names)}
    suite = write_suite(folder, datasets=[data], budgets=[2, 4])
    results = vcebench.run(suite, folder / "run")
    masks = folder / "run" / results["cell"][0] / "masks"
    vcebench.add_predictions(folder / "run", masks, label="nnU-Net", budget=4)
    ids = vcebench.split_ids(suite).query("role == 'test'")["id"].unique()
    return folder / "run", {name: noise(names.index(name)) for name in ids}


def test_chosen_frames_budget_and_columns_are_drawn_on_the_original_pixels(run, monkeypatch):
    (folder, frames), tiles = run, []
    monkeypatch.setattr("vcebench.reporting.examples.draw_sheet", lambda own, *_: tiles.extend(own))
    chosen = {"frames": list(frames)[::-1], "budget": 4, "columns": ["nnU-Net", "supervised"]}
    page = vcebench.report(folder, format="html", ids=True, **chosen)
    assert "With 4 labels and the first seed. The truth" in page
    assert [caption.split("\n")[0] for _, caption in tiles[2:4]] == ["nnU-Net", "colour"]
    assert [caption for _, caption in tiles[::4]] == chosen["frames"]
    assert all(np.array_equal(picture, frames[name]) for picture, name in tiles[::4])

    (folder.parent / f"data/images/{chosen['frames'][0]}.png").unlink()
    assert "drawn from 16 px" in vcebench.report(folder, format="html", **chosen)


@pytest.mark.parametrize(
    "choice", [{"frames": ["p99"]}, {"budget": 3}, {"budget": 2, "columns": ["nnU-Net"]}]
)
def test_a_choice_without_masks_is_refused(run, choice):
    with pytest.raises(vcebench.InputError, match="no stored masks go by"):
        vcebench.report(run[0], format="html", **choice)


@pytest.mark.parametrize("baseline", ["nnU-Net", {"model": "nnU-Net"}])
def test_an_outside_row_can_be_the_baseline(run, baseline):
    table = pd.read_csv(io.StringIO(vcebench.report(run[0], format="csv", baseline=baseline)))
    own, outside = (table.query(f"budget == 4 and outside == {side}") for side in (False, True))
    assert (own["baseline"].item(), table["gain"].count()) == ("nnU-Net", 1)
    assert own["gain"].item() == pytest.approx(own["dice"].item() - outside["dice"].item())
