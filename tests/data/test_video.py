"""Videos as recorders and editors write them."""

from fractions import Fraction

import av
import numpy as np
import pytest

import vcebench
from support import square, write_folder


def record(path, codec, options=None, times=None, turn=0, skip=0):
    picture = np.pad(np.dstack([square(top=0, left=0)] * 3), ((0, 0), (0, 16), (0, 0)))
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, options or {})
        stream.width, stream.height = 48, 32
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        if turn:
            stream.set_display_rotation(turn)
        packets = []
        for index in range(24):
            frame = av.VideoFrame.from_ndarray(np.roll(picture, index, 1), "rgb24")
            if times:
                frame.pts, frame.time_base = times[index], Fraction(1, 1000)
            packets += stream.encode(frame)
        container.mux((packets + stream.encode())[skip:])
    return vcebench.Video(path)


def test_a_rotation_applies(tmp_path):
    pixels = record(tmp_path / "v.mp4", "libx264", turn=90).frame(0)
    assert pixels.shape == (48, 32, 3)
    assert pixels[-8:, :8].min() > 200  # Anticlockwise, the top left corner goes down.


def test_times_rise_in_an_avi_with_b_frames(tmp_path):
    video = record(tmp_path / "v.avi", "libx264", {"bf": "3", "b_strategy": "0"})
    assert [time for time, _ in video] == pytest.approx(np.arange(24) / 25)


def test_a_variable_rate_avi_is_whole(tmp_path):
    times = [40 * index + 500 * (index > 9) for index in range(24)]
    video = record(tmp_path / "v.avi", "mpeg4", times=times)
    assert [1000 * time for time, _ in video] == pytest.approx(times)


def test_a_pool_takes_the_frames_that_decode_under_any_name(tmp_path):
    video = record(tmp_path / "v.mpg", "mpeg2video", {"g": "9", "bf": "2"}, skip=7)
    decoded, path = len(list(video)), video.path.rename(tmp_path / "v.vob")
    root = write_folder(tmp_path / "data", "ab")
    found = vcebench.check_data(root, options={"unlabelled": str(path)})
    assert (found.frames - 2, found.problems) == (decoded, [])
    assert 0 < decoded < 24 - 7
