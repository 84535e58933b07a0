"""A damaged frame cache is rebuilt, and never read as frames."""

import os

import numpy as np
import pytest

import vcebench
from support import noise, square
from vcebench.data.cache import cached_frames
from vcebench.data.frames import Frames

ROWS = np.arange(40)
RECORDS = [vcebench.Record(str(row), noise(row), square(value=1)) for row in ROWS]


def load(reader):
    return cached_frames(vcebench.Dataset(RECORDS), 32, str(reader))


def assert_whole(frames):
    assert np.array_equal(frames.images(ROWS), [record.image for record in RECORDS])
    assert frames.masks(ROWS).sum() == sum(frames.truth(row).sum() for row in ROWS) == 4000
    assert len(set(frames.lookalikes(0.95))) == 40


@pytest.mark.parametrize("harm", ["zeroed", "cut", "missing"])
def test_each_file_is_rebuilt(tmp_path, harm):
    assert_whole(frames := load(tmp_path))
    for file in sorted(frames.folder.iterdir()):
        content, before = file.read_bytes(), file.stat()
        file.unlink()
        if harm != "missing":
            file.write_bytes(bytes(len(content)) if harm == "zeroed" else content[:-9])
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert_whole(load(tmp_path))


def test_damage_that_a_load_misses_is_caught_when_the_frame_is_read(tmp_path):
    file = load(tmp_path).folder / "images"
    content, before = bytearray(file.read_bytes()), file.stat()
    content[3072:6144] = bytes(3072)
    file.write_bytes(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(vcebench.InputError, match="frame cache is missing or damaged"):
        Frames(file.parent).images(ROWS)
    assert_whole(load(tmp_path))
