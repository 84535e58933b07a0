"""Runs of positive frames in a video."""

from dataclasses import dataclass, field

from vcebench.media.images import Pixels

KEPT_PICTURES = 24


@dataclass(frozen=True)
class Moment:
    index: int
    time: float
    foreground_share: float
    confidence: float


@dataclass
class Event:
    start: Moment
    end: Moment
    peak: Moment
    positive_frames: int = 0


@dataclass
class EventFinder:
    min_share: float
    max_gap: int
    events: list[Event] = field(default_factory=list)
    pictures: dict[int, Pixels] = field(default_factory=dict)
    """The peak frames of the largest events, by event. Memory does not grow with the video."""

    def add(self, moment: Moment, frame: Pixels) -> None:
        if not moment.foreground_share or moment.foreground_share < self.min_share:
            return
        if not self.events or moment.index - self.events[-1].end.index - 1 > self.max_gap:
            self.events.append(Event(moment, moment, moment))
        event = self.events[-1]
        event.end = moment
        event.positive_frames += 1
        if event.peak is moment or moment.foreground_share > event.peak.foreground_share:
            event.peak = moment
            self.pictures[len(self.events) - 1] = frame
            if len(self.pictures) > KEPT_PICTURES:
                del self.pictures[
                    min(self.pictures, key=lambda n: self.events[n].peak.foreground_share)
                ]
