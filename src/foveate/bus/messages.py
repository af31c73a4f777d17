"""Every message on the bus. Outside programs are written against these: add fields, and change none."""

from typing import TYPE_CHECKING, Any, Final, Literal, NewType

from msgspec import Struct

from foveate.geometry.box import Box


class Message(Struct, kw_only=True):
    """What every message carries. The publisher fills these in."""

    v: int = 1
    sender: str = ""
    """The camera or worker that the topic names."""
    seq: int = 0
    """Counts up per topic, so that a gap shows."""
    epoch: int = 0
    """Changes when the sender restarts, and `seq` starts again with it."""
    t_ns: int = 0
    """CLOCK_MONOTONIC. The time of sending, unless the kind of message says otherwise."""
    wall_ns: int = 0
    """The time of sending, since 1970."""


class FrameNotice(Message, kw_only=True):
    """A frame is in the ring. `t_ns` is when it reached this box, with the network's jitter taken out."""

    frame: int
    """The source's frame count, from 0."""
    ready_ns: int
    """When the frame was complete in the ring."""
    width: int
    height: int
    ring: str
    """The name of the shared memory segment."""
    generation: int
    ticket: int
    """Counts the frames written to this ring, from 1. It gives the slot, and shows an overwrite."""
    idle_s: float = 0.0
    """While only keyframes are decoded, the longest that the next frame may take. Otherwise 0."""


class Reframed(FrameNotice, kw_only=True):
    """The digital crop of a frame is in a ring of its own. `t_ns` and `frame` are those of the frame."""

    crop: Box
    """The part of the frame that it shows, in source pixels."""


class Detected(Struct):
    box: Box
    score: float


class Detections(Message, kw_only=True):
    """The result of one search of a frame. `t_ns` is that of the frame's notice."""

    frame: int
    width: int
    height: int
    detector: str
    """The face detector's name if faces were searched for, else that of the detector of people."""
    faces: list[Detected]
    bodies: list[Detected] = []
    """Doubtful ones included."""
    region: Box | None = None
    """Set for a closer look at this part of the frame."""
    scale: float = 1.0
    """The detector's pixels for each of the frame's, which says how small a person it could find."""


class Track(Struct, omit_defaults=True):
    id: int
    state: Literal["tracked", "coasting"]
    box: Box
    """The head: the face when it is seen, else an estimate. For a drawn box, the object."""
    score: float
    pan: float | None = None
    """The direction of the box's centre in the room, where the pose is known."""
    tilt: float | None = None
    rho: float | None = None
    """The Bhattacharyya coefficient. This and the fields below appear where the method has them."""
    phi: float | None = None
    gamma: float | None = None
    angle_deg: float | None = None
    iterations: int | None = None
    axes_px: tuple[float, float] | None = None
    """The length and width of the method's ellipse, which `angle_deg` turns."""
    body: Box | None = None
    """The whole person, where known."""
    face: bool = False
    """Whether a face was seen in the last second."""
    still: bool = False
    """Not yet seen to move as people do, so it may be a picture. A drawn box always is."""
    headless: bool = False
    """No head has been in the picture yet, so it may be only an arm."""


class Tracks(Message, kw_only=True):
    """All tracks in one frame. `t_ns` is the estimated time of exposure."""

    frame: int
    ready_ns: int
    width: int
    height: int
    target: int | None
    """The id that the camera follows."""
    tracks: list[Track]
    arrived_ns: int = 0
    """The `t_ns` of the frame's notice."""
    pixel_aspect: float = 1.0
    """A pixel's width over its height."""
    targets: tuple[int, ...] = ()
    """Every id that is being framed. Someone hidden stays in it for a few seconds, even with no track."""
    waiting_for: tuple[int, ...] = ()
    """The ids that the operator chose and that are unseen. Nobody else is followed in their place."""
    detector: str = ""
    """The face detector in use, which bounds how small a face can be found."""
    idle_s: float = 0.0
    """That of the frame's notice."""


ActivityState = Literal[
    "offline",
    "paused",
    "manual",
    "fault",
    "following",
    "waiting",
    "searching",
    "cued",
    "patrol",
    "off_schedule",
    "home",
    "idle",
]
if not TYPE_CHECKING:
    ActivityState = str


class Activity(Struct, frozen=True, omit_defaults=True):
    """Who has the head."""

    state: ActivityState
    text: str
    tracks: tuple[int, ...] = ()
    """Whom it follows, or last followed."""
    shot: str = ""
    """The patrol's."""
    cued_by: str = ""
    resumes_in_s: int | None = None
    """What is left of the operator's hold, if it ends by itself."""
    off_schedule: bool = False
    """Following is outside its hours, whoever has the head."""


class CueGate(Struct, frozen=True):
    """Where another camera sees the person whom this camera's tracking is to take, in degrees."""

    pan: float
    tilt: float
    radius: float
    face: float
    """The height of their face."""


class Pose(Message, kw_only=True):
    """Where the head pointed at `t_ns`."""

    pan: float
    """Degrees, positive right."""
    tilt: float
    """Degrees, positive up."""
    zoom: float
    """Magnification."""
    pan_dps: float = 0.0
    """How fast the head turns from `t_ns` on, as far as control can tell."""
    tilt_dps: float = 0.0
    view_deg: float = 0.0
    """The horizontal field of view."""
    video_delay_s: float = 0.0
    """From exposure until a frame reaches this box."""
    flipped: tuple[bool, bool] = (False, False)
    """Whether the picture's x and y run against the head's pan and tilt."""
    measured: bool = True
    """False for a head that reports no position: the angles then come from dead reckoning, and drift."""
    mode: str = ""
    """What the controller is doing, as in its last command."""
    reason: str = ""
    crop: Box | None = None
    """For `digital`: the framed part of the picture, in shares of its sides. The angles are the camera's."""
    activity: Activity | None = None
    settling: bool = False
    """The patrol or a cue is moving the head to another shot, so nobody in the picture becomes the target."""
    cue: CueGate | None = None


class Command(Message, kw_only=True):
    """One decision of the controller."""

    motion: dict[str, Any]
    mode: str
    reason: str


class Step(Message, kw_only=True):
    """One step of the controller, for replay. `t_ns` is the time that the controller was given."""

    inputs: list[dict[str, Any]]
    """What the step consumed, in order."""


class Snapshot(Message, kw_only=True):
    """The controller's whole state, from which a replay can start."""

    next_step: int
    """The `seq` of the first step after this state."""
    state: dict[str, Any]


class Wire(Message, kw_only=True):
    """Bytes exchanged with the head."""

    direction: Literal["tx", "rx"]
    data: bytes
    protocol: str


class PathPoint(Struct, frozen=True):
    time_s: float
    """Since the start of the visit."""
    x: float
    y: float


class Visit(Message, kw_only=True):
    """One person's stay in view of the camera that sends it. One comes at its start, and one at its end."""

    id: str
    """Unique across cameras and restarts, and safe as a file name."""
    phase: Literal["started", "ended"]
    track: int
    """The person's first track. A `rejoined` event names each later one."""
    start_ns: int
    """The first sighting, as the `t_ns` of its `track` message."""
    end_ns: int
    """The last sighting so far."""
    start_wall_ns: int
    """The same two times, since 1970."""
    end_wall_ns: int
    zones: dict[str, float] = {}
    """The seconds spent in each zone that was entered, by name."""
    path: list[PathPoint] = []
    """Points are thinned out as the stay grows."""
    path_unit: Literal["shares", "degrees"] = "shares"
    """The feet in shares of the picture's sides or, where the pose is known, the head's pan and tilt."""


EventKind = (
    Literal["acquired", "lost", "switched", "released", "missing", "found", "regrouped"]
    | Literal["entered", "left", "loitering", "rejoined"]
    | Literal["following", "waiting", "widening", "homing", "stopped"]
    | Literal["patrolling", "cued", "missed", "off_schedule", "on_schedule"]
    | Literal["manual", "yielded", "paused", "resumed"]
    | Literal["arrived", "cancelled", "unverified", "limited"]
    | Literal["fault", "stall", "overload", "refused", "restart", "recovered"]
    | Literal["started", "watching", "adjusted", "reloaded", "stopping"]
)
StopCause = NewType("StopCause", str)
"""`stop ADDRESS`: the supervisor could not stop that head."""
AlertCause = NewType("AlertCause", str)
"""`alert NAME`: that webhook takes no alerts. `alert NAME zones`: its zones can raise none."""
Cause = (
    Literal["", "alerts", "source", "zones", "best_pictures", "visits", "pictures", "clips", "program"]
    | Literal["head", "position", "calibration", "limits", "reversed", "runaway", "shots", "cues"]
    | Literal["overrides", "sockets", "memos", "list of heads"]
    | StopCause
    | AlertCause
)
WorkerState = Literal[
    "waiting", "starting", "running", "connecting", "stalled", "blocked", "finished", "failed", "crash-loop"
]

if not TYPE_CHECKING:  # These bind our own code. A message of an older or newer Foveate must still decode.
    EventKind = Cause = WorkerState = str

WATCHING: Final = "watching"
"""The event with which tracking starts. It has missed all earlier searches, so a whole one follows."""


class Event(Message, kw_only=True):
    """Something changed."""

    event: EventKind
    reason: str
    track: int | None = None
    worker: str = ""
    """The worker that noticed it, or that it happened to."""
    cause: Cause = ""
    """What a fault or stall is about, such as `head`. It stands until `recovered` with the same cause."""
    visit: str = ""
    """The id of the visit concerned."""
    zone: str = ""
    """The name of the zone concerned."""


class Health(Message, kw_only=True):
    """How one worker fared over the last second."""

    state: WorkerState
    rate_hz: float
    """Units of work done: frames, searches or control steps."""
    drops: dict[str, int]
    """What was dropped since the worker started, by cause."""
    latency_ms: float | None
    """The median delay of a unit of work."""
    cpu: float = 0.0
    """The share of one core."""
    memory_mb: float = 0.0
    """Resident memory."""
    idle: bool = False
    """Its camera decodes only keyframes, so a low rate is no fault."""


KINDS: dict[str, type[Message]] = {
    "frame": FrameNotice,
    "reframed": Reframed,
    "detections": Detections,
    "track": Tracks,
    "pose": Pose,
    "command": Command,
    "step": Step,
    "snapshot": Snapshot,
    "wire": Wire,
    "visit": Visit,
    "event": Event,
    "health": Health,
}
