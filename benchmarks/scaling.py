"""How the time and the peak memory of `foveate track` grow with ten times the length, and the crowd.

The pictures are small, so that decoding hides little. Every run also writes the table of visits. The crowd is
copies of one real walker, who sway out of step.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from many_people import walker_tiles
from track_file import track

from support.full_hd import FPS, FRAMES, clip
from support.track_command import write_video

USUAL_REPEATS, USUAL_PEOPLE, TIMES = 5, 2, 10
COLUMNS, ROWS, TILE_WIDTH, TILE_HEIGHT = 10, 2, 96, 270
CROWD_FRAMES = 20 * FPS


def crowd_pictures(tiles, people):
    picture = np.full((ROWS * TILE_HEIGHT, COLUMNS * TILE_WIDTH, 3), tiles[0][0][0, 0])
    for number in range(CROWD_FRAMES):
        for index in range(people):
            row, column = divmod(index, COLUMNS)
            place = picture[row * TILE_HEIGHT :, column * TILE_WIDTH :]
            place[:TILE_HEIGHT, :TILE_WIDTH] = tiles[number + index][0]
        yield picture, number / FPS


def measure(video, folder):
    """The cost, the count of frames, and the mean count of tracks in a frame."""
    cost = track(video, "--visits", folder / "visits.csv", "--json")
    summary = json.loads(next(line for line in cost.output.splitlines() if line.startswith("{")))
    return cost, summary["frames"], sum(each["frames"] for each in summary["tracks"]) / summary["frames"]


def compare(title, videos, folder):
    print(title)
    runs = [measure(video, folder) for video in videos]
    usual = runs[0][0]
    for cost, frames, tracks in runs:
        memory = f"{cost.peak_mb / usual.peak_mb:.2f}×"
        print(f"  {frames:6} frames, {tracks:4.1f} tracks each: {cost.beside(usual)} = {memory}", flush=True)


def main(folder):
    track(clip("walk", height=360))  # Whatever is compiled once is compiled now.
    print(f"Goal: at most {TIMES} × the time, and memory that does not grow with the length")
    lengths = [clip("walk", times * USUAL_REPEATS, 360) for times in (1, TIMES)]
    compare(f"Length, from {USUAL_REPEATS * FRAMES // FPS} s", lengths, folder)
    tiles = walker_tiles(TILE_WIDTH, TILE_HEIGHT, CROWD_FRAMES + COLUMNS * ROWS)
    crowds = [
        write_video(folder / f"{people}.mp4", crowd_pictures(tiles, people))
        for people in (USUAL_PEOPLE, TIMES * USUAL_PEOPLE)
    ]
    compare(f"Crowd, from {USUAL_PEOPLE} people", crowds, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
