"""One run of `foveate track`: a pass that tracks, and for a reframed video a second that crops."""

from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import replace

from foveate.bus.messages import Tracks
from foveate.errors import FoveateError
from foveate.geometry.box import Box
from foveate.tools.offline.drafts import Draft
from foveate.tools.offline.outputs import annotated
from foveate.tools.offline.settings import TrackSettings
from foveate.tools.offline.tracking import PeopleRun, box_run
from foveate.tools.picture_advice import Samples, as_option, shape_advice, turn_advice
from foveate.tracking.scene_cut import CutDetector, layout_of
from foveate.video.crop import cropped_to
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame
from foveate.video.output import VideoWriter
from foveate.video.picture_size import PictureSize, SizeOptions
from foveate.vision.detectors import detector_for


class TrackRun:
    def __init__(
        self, file: VideoFile, settings: TrackSettings, box: Box | None, reframe: SizeOptions | None
    ) -> None:
        self._file, self._settings, self._reframe = file, settings, reframe
        self.frames, self.frames_by_id = 0, Counter[int]()
        self.damage: FoveateError | None = None
        """Why the file could be read only in part."""
        self._samples = Samples()
        self._advice: list[str] = []
        self._people: PeopleRun | None = None
        if box:
            self._results = box_run(self._readable(), box, settings.tracking, settings.detection)
        else:
            self._people = PeopleRun(
                self._readable(),
                settings.tracking,
                settings.detection,
                frames_group=settings.control.frame == "group",
                zones=settings.zones,
            )
            self._results = iter(self._people)

    @property
    def dropped_faces(self) -> int:
        return self._people.pipeline.dropped_faces if self._people else 0

    def tracks(self, video: Draft | None) -> Generator[Tracks, None, None]:
        """The first pass. It writes the annotated video, or notes what the crop must hold."""
        if self._reframe:
            yield from self._noted(self._reframe)
        elif video:
            with VideoWriter(video.output, self._file.fps, sound_of=self._file, draft=video.path) as writer:
                for frame, tracks in self._counted():
                    picture = Frame.from_bgr(annotated(self._file.as_played(frame), tracks))
                    writer.write(replace(picture, pixel_aspect=frame.pixel_aspect), tracks.t_ns / 1e9)
                    yield tracks
        else:
            yield from (tracks for _, tracks in self._counted())

    def crop(self, video: Draft) -> Iterator[int]:
        """The second pass. It yields the count of frames written."""
        with (
            VideoFile(self._file.path, self._settings.video) as file,
            VideoWriter(video.output, file.fps, sound_of=file, draft=video.path) as writer,
        ):
            # The file is read to its end, for the sound that follows the last picture.
            pairs = zip(self._readable(file), self._planner, strict=False)
            for count, ((frame, time_s), crop) in enumerate(pairs, 1):
                writer.write(cropped_to(file.as_played(frame), crop, self._size), time_s)
                yield count

    def advice(self) -> list[str]:
        """On options that would fix the picture."""
        video, detection = self._settings.video, self._settings.detection
        if self._people:
            return [
                *self._advice,
                *turn_advice(self._samples.frames, video, detector_for(detection), as_option),
            ]
        return self._advice

    def _readable(self, file: VideoFile | None = None) -> Iterator[tuple[Frame, float]]:
        try:
            yield from file or self._file
        except FoveateError as error:
            if not self.frames:
                raise
            self.damage = error

    def _counted(self) -> Iterator[tuple[Frame, Tracks]]:
        for frame, tracks in self._results:
            if not self.frames:
                self._advice += shape_advice(frame, self._settings.video, as_option)
            self.frames += 1
            self.frames_by_id.update(track.id for track in tracks.tracks)
            self._samples.add(frame)
            yield frame, tracks

    def _noted(self, options: SizeOptions) -> Iterator[Tracks]:
        from foveate.control.eptz.crop_planner import CropPlanner

        cuts, last_ns = CutDetector(), 0
        for frame, tracks in self._counted():
            if self.frames == 1:
                self._size: PictureSize = options.size_for(frame.size)
                self._planner = CropPlanner(self._settings.control, self._size.shape)
            cut, last_ns = cuts.is_cut(layout_of(frame), (tracks.t_ns - last_ns) / 1e9), tracks.t_ns
            if cut and self._people and tracks.target is None:
                self._people.pipeline.follow([])  # A live camera would wait for them to come back.
            self._planner.add(tracks, cut=cut)
            yield tracks
