"""A zeroed block of a disk costs only the chunks that it touches, and the reader says which times."""

import re
from datetime import datetime
from pathlib import Path

import pytest
from mcap.reader import make_reader
from msgspec.structs import replace

from foveate.recording.recording import Recording
from support.commands import run_command
from support.recordings import MANIFEST, Script, save

BLOCK = 4096
STORED = next((Path(__file__).parents[1] / "stored/0.1.0/state/recordings").glob("*.mcap"))


def chunks_in(path):
    """The first and last offset of each chunk, and its records."""
    with path.open("rb") as file:
        indexes = make_reader(file).get_summary().chunk_indexes
    records = iter(Recording(path).records())
    for index in indexes:
        count = (index.message_index_length - 15 * len(index.message_index_offsets)) // 16
        start = index.chunk_start_offset
        yield start, start + index.chunk_length, [next(records) for _ in range(count)]


def lost_spans(flaws):
    def seconds(text, otherwise):
        return otherwise if text.startswith("its") else datetime.fromisoformat(text).timestamp()

    moment = r"(its \w+|[\d-]+ [\d:.]+)"
    spans = re.findall(f"from {moment} to {moment}", " ".join(flaws))
    return [(seconds(first, 0) - 0.001, seconds(last, 1e12) + 0.001) for first, last in spans]


def check_zeroing(source, path, finished, starts):
    chunks, whole = list(chunks_in(source)), source.read_bytes()
    whole = whole if finished else whole[: chunks[-1][1]]
    for start in starts(chunks, len(whole)):
        data = (whole[:start] + bytes(BLOCK) + whole[start + BLOCK :])[: len(whole)]
        path.write_bytes(data)
        recording = Recording(path)
        read = list(recording.records())
        spared = [
            r for first, last, records in chunks if data[first:last] == whole[first:last] for r in records
        ]
        assert read == spared, start
        lost = {record for *_, records in chunks for record in records}.difference(read)
        spans = lost_spans(recording.flaws())
        for time_ns in {record.time_ns for record in lost}:
            after_the_cut = not finished and time_ns >= recording.contents.end_ns
            assert after_the_cut or any(first <= time_ns / 1e9 <= last for first, last in spans), start


@pytest.mark.parametrize("finished", [True, False])
def test_each_block_of_a_real_recording(tmp_path, finished):
    check_zeroing(STORED, tmp_path / "damaged.mcap", finished, lambda _, size: range(0, size, BLOCK))


@pytest.mark.parametrize("finished", [True, False])
def test_a_block_that_begins_or_ends_at_each_byte_of_a_header(tmp_path, finished):
    def starts(chunks, _):
        edges = [*range(8, 80), *(edge + n for edge in chunks[2][:2] for n in range(-2, 60))]
        return [*edges, *(edge - BLOCK for edge in edges if edge > BLOCK)]

    manifest = replace(MANIFEST, config={"long": "x" * 2 * BLOCK})
    source = save(tmp_path / "whole.mcap", Script().film(0, 20).records, manifest, per_chunk=60)
    check_zeroing(source, tmp_path / "damaged.mcap", finished, starts)


def test_info_finds_damage_that_the_index_does_not_show(tmp_path, capsys):
    start, *_ = list(chunks_in(STORED))[3]
    whole = STORED.read_bytes()
    (path := tmp_path / "damaged.mcap").write_bytes(whole[: start + 100] + bytes(50) + whole[start + 150 :])
    done = run_command(capsys, "bus", "info", path)
    assert "damaged)" in done.stdout and len(lost_spans([done.stderr])) == 1
