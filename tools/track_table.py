"""The columns of a CSV table of tracks, which `foveate track` and `foveate bus export` share."""

from foveate.bus.messages import Track, Tracks

COLUMNS = "frame,time_s,id,state,x,y,w,h,score,target,rho,phi,gamma,angle_deg,iterations"
BODY_COLUMNS = "body_x,body_y,body_w,body_h"


def cells(tracks: Tracks, track: Track, time_s: float) -> list[object]:
    return [
        tracks.frame,
        f"{time_s:.4f}",
        track.id,
        track.state,
        *(f"{value:.2f}" for value in track.box),
        f"{track.score:.3f}",
        int(track.id == tracks.target),
        *map(decimal, (track.rho, track.phi, track.gamma, track.angle_deg)),
        track.iterations,
    ]


def body_cells(track: Track) -> list[str]:
    return [f"{value:.2f}" for value in track.body] if track.body else [""] * 4


def decimal(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
