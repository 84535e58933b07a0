import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vcebench
from support import SYNTHETIC, TINY, cli, noise, save, write_model, write_suite, write_video
from vcebench.inference.events import KEPT_PICTURES, EventFinder, Moment
from vcebench.plugin.registry import Registry
from vcebench_plugins.datasets.synthetic import synthetic

FRAMES = {r.id: r for r in synthetic(**{k: v for k, v in SYNTHETIC.items() if k != "name"}).records}
MODELS = [
    name
    for (kind, name), p in Registry().plugins.items()
    if (kind, p.origin) == ("model", "vcebench")
]


@pytest.fixture
def cells(finished_run):
    return [finished_run / cell for cell in vcebench.load_results(finished_run)["cell"]]


def test_a_copied_cell_reproduces_its_stored_scores(cells, tmp_path):
    cell = shutil.copytree(cells[1], tmp_path / "copy")
    for name in json.loads((cell / "ids.json").read_text())["test"]:
        save(tmp_path / f"frames/{name}.png", FRAMES[name].image)
        save(tmp_path / f"truth/{name}.png", FRAMES[name].mask)
    assert cli("predict", cell, tmp_path / "frames", "--out", tmp_path / "out").returncode == 0
    stored, found = (
        json.loads((cell / "cell.json").read_text())["scores"],
        vcebench.score(tmp_path / "out/masks", tmp_path / "truth"),
    )
    assert stored["dice"] > 0.2
    assert [found[name] for name in ("dice", "hd95")] == pytest.approx(
        [stored["dice"], stored["hd95"]]
    )


def test_an_ensemble_averages_probabilities(cells):
    def probabilities(*chosen):
        return next(vcebench.load_model(*chosen).batches([(None, noise(0))]))[1]

    assert not torch.equal(probabilities(cells[0]), probabilities(cells[1]))
    torch.testing.assert_close(
        probabilities(*cells[:2]), (probabilities(cells[0]) + probabilities(cells[1])) / 2
    )


def test_each_mask_has_its_frames_size_and_a_bad_image_stops_nothing(cells, tmp_path):
    save(tmp_path / "a.jpg", noise(0, 20, 50))
    save(tmp_path / "sub/c.png", noise(1, 33, 17)[..., 0])
    (tmp_path / "b.png").write_text("junk")
    for _ in range(2):  # The second time, its own outputs lie inside the input.
        done = cli("predict", cells[0], tmp_path, "--out", tmp_path / "out", "--overlays")
        assert (done.returncode, "b.png" in done.stderr) == (1, True)
    sizes = {
        str(path.relative_to(tmp_path / "out")): Image.open(path).size
        for path in tmp_path.glob("out/**/*.png")
    }
    assert sizes == {
        f"{kind}/{name}": size
        for kind in ("masks", "overlays")
        for name, size in [("a.png", (50, 20)), ("sub/c.png", (17, 33))]
    }


@pytest.mark.parametrize("source", ["images", "masks", "masks/a.png", "."])
def test_a_users_files_are_never_overwritten(cells, tmp_path, source):
    before = [
        save(tmp_path / folder / "a.png", noise(0)).read_bytes() for folder in ("images", "masks")
    ]
    with pytest.raises(vcebench.InputError, match="your own files"):
        vcebench.predict(vcebench.load_model(cells[0]), tmp_path / source, tmp_path)
    assert (tmp_path / "masks/a.png").read_bytes() == before[1]


def test_a_video_gives_a_timeline_and_events(cells, tmp_path):
    model = vcebench.load_model(cells[0])
    bleeding = max(
        (record.image for record in FRAMES.values()), key=lambda image: model(image).mean()
    )
    healthy = next(
        frame
        for level in range(0, 256, 15)
        if not model(frame := np.full_like(bleeding, level)).any()
    )
    positive = [3, 4, 7, 20]
    video = write_video(
        tmp_path / "exam.mp4", (bleeding if i in positive else healthy for i in range(30))
    )
    done = vcebench.predict(model, video, tmp_path / "out")
    timeline, events = (
        pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("timeline", "events")
    )
    assert (done.frames, done.problems) == (30, [])
    assert list(timeline["time"]) == pytest.approx(list(np.arange(30) / 10))
    assert list(timeline["index"][timeline["confidence"] > 0.5]) == positive
    assert timeline["foreground_share"][3] == pytest.approx(model(bleeding).mean(), abs=0.05)
    assert events[["start_index", "end_index", "positive_frames"]].to_numpy().tolist() == [
        [3, 7, 3],
        [20, 20, 1],
    ]
    assert all(
        Image.open(tmp_path / f"out/{name}.png").width > 100 for name in ("timeline", "peaks")
    )


@pytest.mark.parametrize("suffix", [".mkv", ".avi"])
def test_a_cut_off_video_keeps_what_was_decoded(cells, tmp_path, suffix):
    video = write_video(tmp_path / f"exam{suffix}", (noise(index) for index in range(60)))
    assert len(list(vcebench.Video(video))) == 60
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    done = cli("predict", cells[0], video, "--out", tmp_path / "out")
    kept = len(pd.read_csv(tmp_path / "out/timeline.csv"))
    assert (done.returncode, 20 < kept < 35) == (1, True)
    assert f"stopped after {kept} frames" in done.stderr


@given(
    st.lists(st.sampled_from([0, 0, 0, 0.001, 0.1, 0.2, 0.3]), min_size=100, max_size=300),
    st.integers(0, 3),
)
def test_events_cover_each_positive_frame_once(shares, gap):
    finder = EventFinder(0.01, gap)
    for index, share in enumerate(shares):
        finder.add(Moment(index, index, share, 1), index)
    positive = np.flatnonzero(np.array(shares) >= 0.01)
    runs = (
        np.split(positive, np.flatnonzero(np.diff(positive) > gap + 1) + 1) if len(positive) else []
    )
    expected = [(run[0], run[-1], max(run, key=shares.__getitem__)) for run in runs]
    assert [(e.start.index, e.end.index, e.peak.index) for e in finder.events] == expected
    assert len(finder.pictures) == min(len(runs), KEPT_PICTURES)
    assert all(picture == finder.events[n].peak.index for n, picture in finder.pictures.items())


def test_loading_runs_no_code_from_the_cell_and_names_a_missing_plugin(tmp_path):
    plugin = write_model(tmp_path / "mine.py")
    results = vcebench.run(write_suite(tmp_path, plugins=plugin, models="mine"), tmp_path / "run")
    cell = tmp_path / "run" / results["cell"][0]
    shutil.copy(plugin, cell)
    with pytest.raises(vcebench.InputError, match=r"needs the model 'mine' from mine\.py"):
        vcebench.load_model(cell)
    assert vcebench.load_model(cell, plugins=[plugin])(noise(0)).shape == (32, 32)
    assert vcebench.load_model(cell, plugins=[write_model(plugin, "x = 1 * x")]).size == 16
    with pytest.raises(vcebench.InputError, match="now computes something else"):
        vcebench.load_model(cell, plugins=[write_model(plugin, "x = 2 * x - 1")])


@pytest.fixture(scope="module")
def every_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    options = {name: {"pretrained": False} for name in ("smp", "dinov2", "vit")}
    options["vit"]["encoder"] = "test_vit"
    models = [{"name": name} | options.get(name, {}) for name in MODELS]
    train = TINY | {"size": 40, "steps": 2, "precision": "float32"}
    results = vcebench.run(write_suite(folder, models=models, train=train), folder / "run")
    return {name: folder / "run" / cell for name, cell in zip(MODELS, results["cell"], strict=True)}


@pytest.mark.xdist_group("export")
@pytest.mark.parametrize("name", MODELS)
def test_every_built_in_model_exports_with_a_free_batch_size(every_model, tmp_path, name):
    import onnxruntime

    vcebench.export(every_model[name], tmp_path / "model.onnx")
    images = torch.rand(5, 3, 40, 40, generator=torch.manual_seed(1))
    (logits,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(
        None, {"images": images.numpy()}
    )
    expected = vcebench.load_model(every_model[name]).members[0].network(images)
    assert np.mean(abs(logits - expected.detach().numpy()) < 1e-3) > 0.99
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()
