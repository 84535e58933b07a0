"""Reading video, with the `video` extra."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from vcebench.digests import digest
from vcebench.errors import InputError, require_extra
from vcebench.files import cache_folder, write_file
from vcebench.media.images import Pixels, check_size

_SUFFIXES = re.compile(r"\.(avi|asf|m4v|mkv|mov|mp4|mpe?g|m2?ts|ts|webm|wmv)", re.I)
# Playlists are left out: they would open other files or addresses.
_CONTAINERS = "avi,matroska,webm,mov,mp4,mpeg,mpegts,mpegvideo,asf"
_SLACK_FRAMES = 3


def is_video(path: Path) -> bool:
    """Whether the name is a video's. `Video` goes by the content, and opens others too."""
    return bool(_SUFFIXES.fullmatch(path.suffix)) and not path.name.startswith(".")


class Video:
    """A video file's frames, turned upright as its rotation says."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._av = require_extra("av", "video")
        self._reader: Iterator[tuple[float, Pixels]] = iter(())
        self._next_index: int | None = None

    def count(self) -> int:
        """The number of frames. Not every packet is one, so they are decoded once to count them."""
        with self._open():
            status = self.path.stat()
        stamp = digest(self.path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        known = cache_folder() / "frame-counts" / stamp
        with suppress(OSError, ValueError):
            return int(known.read_text())
        count = sum(1 for _ in self._decoded())
        write_file(known, str(count))
        return count

    def frame(self, index: int) -> Pixels:
        """One frame. This is quick when frames are asked for in order."""
        if self._next_index is None or index < self._next_index:
            self._reader, self._next_index = iter(self), 0
        for _, pixels in self._reader:
            self._next_index += 1
            if self._next_index > index:
                return pixels
        raise InputError(f"{self.path}: is cut off before frame {index}. Replace it.")

    def __iter__(self) -> Iterator[tuple[float, Pixels]]:
        """Yield seconds and RGB pixels. A cut-off file raises InputError after its last frame."""
        to_rgb = self._av.video.reformatter.VideoReformatter()
        for seconds, frame in self._decoded():
            pixels = to_rgb.reformat(frame, format="rgb24").to_ndarray()
            quarter_turns = round(frame.rotation / 90)
            yield seconds, np.rot90(pixels, quarter_turns).copy() if quarter_turns else pixels

    def _decoded(self) -> Iterator[tuple[float, Any]]:
        count, seconds, start, packets, gap = 0, 0.0, None, 0, 0.0
        with self._open() as container:
            stream = container.streams.video[0]
            interval = 1 / float(stream.average_rate or stream.guessed_rate or 25)
            # AVI stores no presentation times: frames are shown at the times that packets came.
            arrivals: deque[float] = deque()
            damage = ""
            try:
                for packet in container.demux(stream):
                    packets += packet.size > 0
                    damage = "a frame is incomplete" if packet.is_corrupt else damage
                    if container.format.name == "avi" and packet.dts is not None:
                        arrivals.append(float(packet.dts * packet.time_base))
                    for frame in packet.decode():
                        check_size(frame.width, frame.height)
                        time = arrivals.popleft() if arrivals else frame.time
                        time = count * interval if time is None else time
                        start = time if start is None else start
                        seconds, gap = time - start, time - start - seconds
                        yield seconds, frame
                        count += 1
            except self._av.FFmpegError as error:
                damage = error.strerror
            promised = _promised_seconds(container, stream, interval)
            # A variable-rate file's own interval is only its clock's tick.
            slack = _SLACK_FRAMES * max(interval, gap, seconds / max(count, 1))
            if packets != stream.frames and seconds + slack < promised:
                damage = damage or f"its header promises {promised:.1f} s"
        if damage or not count:
            raise InputError(
                f"{self.path}: is cut off or damaged ({damage or 'it has no frames'}). "
                f"Reading stopped after {count} frames, at {seconds:.1f} s."
            )

    def _open(self) -> Any:
        try:
            options = {"format_whitelist": _CONTAINERS}
            container = self._av.open(str(self.path.resolve()), container_options=options)
        except self._av.FFmpegError as error:
            raise InputError(
                f"{self.path}: cannot be opened as a video ({error.strerror}). It may be cut off."
            ) from error
        if not container.streams.video:
            raise InputError(f"{self.path}: holds no video stream.")
        return container


def _promised_seconds(container: Any, stream: Any, interval: float) -> float:
    if stream.frames:
        return float(stream.frames * interval)
    # The container's duration may be that of a longer sound track.
    return float(container.duration or 0) / 1e6 if len(container.streams) == 1 else 0.0
