import hashlib
import http.server
import io
import threading
import zipfile

import pytest

import vcebench
from support import noise, save, square
from vcebench_plugins.datasets import _wcebleedgen_files as files
from vcebench_plugins.datasets import kvasir_seg


@pytest.fixture
def archive(tmp_path):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as zipped:
        zipped.write(save(tmp_path / "i.png", noise(0)), "WCEBleedGen/Bleeding/images/img- (1).png")
        zipped.write(
            save(tmp_path / "m.png", square()), "WCEBleedGen/Bleeding/annotations/ann- (1).png"
        )
    return content.getvalue()


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.agent = self.headers["User-Agent"]
            body, length = self.server.answers.pop(0)
            self.send_response(200 if body else 503)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        monkeypatch.setattr(files, "URL", f"http://127.0.0.1:{running.server_port}/WCEBleedGen.zip")
        monkeypatch.setenv("VCEBENCH_DATA", str(tmp_path / "home"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        running.answers = []
        yield running
        running.shutdown()


def test_a_failed_or_cut_off_download_never_passes_as_the_data(tmp_path, server, archive):
    server.answers += [
        (b"", 0),
        (archive[:999], len(archive)),
        (archive[:999], 999),
        (archive, len(archive)),
    ]
    for _ in range(3):
        with pytest.raises(
            vcebench.InputError, match=r"Fetch http.* save it as .*home/WCEBleedGen.zip"
        ):
            files.frame_files("bleeding", [1])
        assert not list((tmp_path / "home").glob("WCE*"))
    for _ in range(2):  # The second time, nothing is left to serve.
        assert (
            files.frame_files("bleeding", [1])[1][0].read_bytes()
            == (tmp_path / "i.png").read_bytes()
        )


def test_a_download_says_who_asks_and_what_went_wrong(tmp_path, server):
    server.answers += [(b"", 0), (b"evil", 4), (b"good", 4)]
    path, checksum = tmp_path / "to/data.zip", hashlib.sha256(b"good").hexdigest()
    for cause in ("HTTP 503 Service Unavailable", f"not {checksum}"):
        with pytest.raises(vcebench.InputError, match=cause):
            vcebench.download(files.URL, path, sha256=checksum)
        assert not list(path.parent.iterdir())
    vcebench.download(files.URL, path, sha256=checksum)
    assert (path.read_bytes(), server.agent.partition("/")[0]) == (b"good", "vcebench")


def test_a_zip_on_disk_is_used_and_missing_frames_are_named(tmp_path, server, archive):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/WCEBleedGen.zip").write_bytes(archive)
    with pytest.raises(
        vcebench.InputError, match=r"lacks 2 bleeding files, such as 'img- \(2\).png'"
    ):
        files.frame_files("bleeding", [1, 2])


def sizes(fold):
    return [(fold[side]["frames"], fold[side]["groups"]) for side in ("train", "val", "test")]


def test_kvasir_blood_has_the_papers_split_and_three_folds(real_data):
    found = vcebench.check_data("kvasir-blood")
    assert (sizes(found.splits[0]), found.problems, len(found.notes)) == (
        [(386, 5), (0, 0), (57, 2)],
        [],
        1,
    )
    folds = vcebench.check_data("kvasir-blood", options={"folds": 3}).splits
    assert [fold["test"]["frames"] for fold in folds] == [22 + 47 + 24, 78 + 30 + 27, 215]


@pytest.mark.parametrize(("non_bleeding", "frames"), [(False, 1309), (True, 2618)])
def test_wcebleedgen_has_no_near_duplicate_across_its_split(real_data, non_bleeding, frames):
    found = vcebench.check_data("wcebleedgen", options={"non_bleeding": non_bleeding})
    assert (found.frames, found.foreground_pixels, found.problems) == (frames, 13_378_688, [])
    assert len(found.notes) == 2  # Its own caveats: none on near-duplicates, or on another copy.
    assert found.splits[0]["test"]["groups"] >= 10


def test_a_copy_that_differs_is_said_to(tmp_path, real_data, monkeypatch):
    for folder, word in (("Images", "img"), ("Annotations", "ann")):
        (place := tmp_path / "WCEBleedGen/bleeding" / folder).mkdir(parents=True)
        for name in (f"{word}- ({number}).png" for number in range(208, 651)):
            (place / name).symlink_to(
                (real_data / "WCEBleedGen/bleeding" / folder / name).resolve()
            )
    (place / "ann- (300).png").unlink()
    save(place / "ann- (300).png", square(224))
    monkeypatch.setenv("VCEBENCH_DATA", str(tmp_path))
    assert "differs from the one in the published" in vcebench.check_data("kvasir-blood").notes[-1]


def test_wcebleedgens_five_folds_test_each_of_its_groups_once(real_data):
    found = vcebench.check_data("wcebleedgen", options={"folds": 5})
    tested = [(fold["test"]["frames"], fold["test"]["groups"]) for fold in found.splits]
    assert tested == [(261, 10), (291, 9), (236, 9), (260, 9), (261, 9)]
    assert (found.problems, len(found.notes)) == ([], 2)


def test_kvasir_seg_has_the_official_split(samples):
    official = (samples / "Kvasir-SEG-lists/official_val.txt").read_text().split()
    records = kvasir_seg.kvasir_seg().records
    assert {r.id for r in records if r.split == "test"} == set(official)
    assert all(record.mask.is_file() for record in records)


def test_kvasir_seg_is_unpacked_only_with_its_checksum(tmp_path, server, monkeypatch):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as zipped:
        zipped.write(save(tmp_path / "i.jpg", noise(0)), "Kvasir-SEG/images/a.jpg")
    server.answers += [(content.getvalue(), content.tell())] * 2
    monkeypatch.setattr(kvasir_seg, "URL", files.URL.replace("WCEBleedGen", "kvasir-seg"))
    with pytest.raises(vcebench.InputError, match=r"SHA-256 .* save it as .*home/kvasir-seg.zip"):
        kvasir_seg.kvasir_seg()
    monkeypatch.setattr(kvasir_seg, "SHA256", hashlib.sha256(content.getvalue()).hexdigest())
    with pytest.raises(vcebench.InputError, match="has 1 images, not 1000"):
        kvasir_seg.kvasir_seg()
