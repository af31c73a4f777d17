import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import Writer
from msgspec.structs import replace

from foveate.errors import FoveateError, UsageError
from foveate.recording.format import Record
from foveate.recording.reader import Selection
from foveate.recording.recording import Recording
from foveate.recording.writer import McapWriter
from support.recordings import MANIFEST, at, save

RECORDS = [Record(f"{('new', 'other')[n > 14]}/main/", at(n), n, bytes([n]) * 5) for n in range(30)]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return save(tmp_path_factory.mktemp("reader") / "whole.mcap", RECORDS, per_chunk=10)


def chunks_of(path):
    with path.open("rb") as file:
        return make_reader(file).get_summary().chunk_indexes


def test_what_was_written_is_read_back_by_topic_and_time(whole):
    recording = Recording(whole)
    assert list(recording.read()) == [MANIFEST, *RECORDS]
    assert recording.contents == ({"new/main/": 15, "other/main/": 15}, at(0), at(29), MANIFEST)
    assert list(recording.records(Selection(("other/",), at(9), at(21)))) == RECORDS[15:22]
    assert not recording.flaws()


def test_a_cut_at_any_byte_is_told_and_keeps_every_whole_chunk(whole, tmp_path):
    data, cut = whole.read_bytes(), tmp_path / "cut.mcap"
    ends = [chunk.chunk_start_offset + chunk.chunk_length for chunk in chunks_of(whole)]
    for size in range(len(data)):
        cut.write_bytes(data[:size])
        recording = Recording(cut)
        assert list(recording.records()) == RECORDS[: 10 * sum(end <= size for end in ends)]
        (flaw,) = recording.flaws()
        assert "was cut" in flaw


def test_zeros_after_a_power_cut_are_a_cut(whole, tmp_path):
    (path := tmp_path / "zeros.mcap").write_bytes(
        whole.read_bytes()[: chunks_of(whole)[2].chunk_start_offset] + bytes(4096)
    )
    assert list(Recording(path).records()) == RECORDS[:20]


@pytest.mark.parametrize("into", [0, 3, 80], ids=["opcode", "length", "content"])
def test_a_damaged_chunk_costs_only_itself(whole, tmp_path, into):
    data = bytearray(whole.read_bytes())
    data[chunks_of(whole)[1].chunk_start_offset + into] ^= 0xFF
    (path := tmp_path / "damaged.mcap").write_bytes(data)
    recording = Recording(path)
    assert list(recording.records()) == RECORDS[:10] + RECORDS[20:]
    assert "1 of its parts" in recording.flaws()[0]


@given(st.data())
def test_damage_never_alters_a_message_or_loses_one_in_silence(whole, data):
    content = bytearray(whole.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    (path := whole.with_name("fuzzed.mcap")).write_bytes(content)
    try:
        recording = Recording(path)
        records = list(recording.records())
    except FoveateError:
        return
    assert set(records) <= set(RECORDS)
    assert records == RECORDS or recording.flaws()


def test_a_growing_file_is_read_up_to_its_last_flush(tmp_path):
    writer = McapWriter((path := tmp_path / "growing.mcap").open("wb"))
    writer.write([MANIFEST, *RECORDS[:5]])
    writer.flush()
    writer.write(RECORDS[5:])
    recording = Recording(path)
    assert list(recording.records()) == RECORDS[:5] and "still being written" in recording.flaws()[0]
    writer.abandon()
    assert "cut short" in Recording(path).flaws()[0]


def foreign(path, encoding, **options):
    with path.open("wb") as file:
        writer = Writer(file, **options)
        writer.start()
        writer.add_message(writer.register_channel("new/main/", encoding, 0), at(0), bytes(5), at(0))
        writer.finish()
    return path


def test_a_file_that_another_tool_rewrote_without_chunks_is_read(tmp_path):
    assert (
        list(Recording(foreign(tmp_path / "a.mcap", "msgpack", use_chunking=False)).records()) == RECORDS[:1]
    )


def test_what_is_no_recording_of_ours_is_named(tmp_path):
    (text := tmp_path / "notes.mcap").write_text("hello")
    for path, reason in [
        (text, "not an MCAP file"),
        (tmp_path / "absent.mcap", "there is no file"),
        (foreign(tmp_path / "json.mcap", "json"), "an export or another program"),
    ]:
        with pytest.raises(UsageError, match=reason):
            Recording(path)
    with pytest.raises(FoveateError, match="version 2"):
        Recording(save(tmp_path / "newer.mcap", RECORDS, replace(MANIFEST, version=2)))
