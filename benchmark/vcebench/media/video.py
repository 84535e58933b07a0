"""Reading video, with the `video` extra."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vcebench.errors import InputError, require_extra
from vcebench.media.images import Pixels, check_size

_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"}
# Playlists are left out: they would open other files or addresses.
_CONTAINERS = "avi,matroska,webm,mov,mp4,mpeg,mpegts,mpegvideo,asf"
_SLACK_FRAMES = 3


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")


class Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._av = require_extra("av", "video")
        self._reader: Iterator[tuple[float, Pixels]] = iter(())
        self._next_index: int | None = None

    def count(self) -> int:
        """The number of frames, found without decoding them."""
        with self._open() as container:
            try:
                return sum(p.size > 0 and not p.is_discard for p in container.demux(video=0))
            except self._av.FFmpegError as error:
                raise InputError(f"{self.path}: is damaged ({error.strerror}).") from error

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
        count, seconds, start, packets = 0, 0.0, None, 0
        with self._open() as container:
            stream = container.streams.video[0]
            interval = 1 / float(stream.average_rate or stream.guessed_rate or 25)
            to_rgb = self._av.video.reformatter.VideoReformatter()
            damage = ""
            try:
                for packet in container.demux(stream):
                    packets += packet.size > 0
                    damage = "a frame is incomplete" if packet.is_corrupt else damage
                    for frame in packet.decode():
                        check_size(frame.width, frame.height)
                        time = count * interval if frame.time is None else frame.time
                        start = time if start is None else start
                        seconds = time - start
                        yield seconds, to_rgb.reformat(frame, format="rgb24").to_ndarray()
                        count += 1
            except self._av.FFmpegError as error:
                damage = error.strerror
            promised = _promised_seconds(container, stream, interval)
            if packets != stream.frames and seconds + _SLACK_FRAMES * interval < promised:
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
