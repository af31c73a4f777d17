from foveate.program.health import PushHealth


def send(health, start_s, seconds, lost=0):
    for number in range(10 * seconds):
        health.on_sent(start_s + number / 10, lost)
    return [(event.event, event.cause) for event in health.events]


def test_a_server_that_keeps_dropping_the_stream_is_one_fault_and_then_one_recovery():
    health = PushHealth("rtmp://host/***")
    for attempt in range(10):
        health.on_failure("it closed the connection")
        assert send(health, 3 * attempt, 2) == [("fault", "program")]
    assert send(health, 29, 20) == [("fault", "program"), ("recovered", "program")]


def test_only_lasting_loss_of_frames_is_a_fault():
    health = PushHealth("rtmp://host/***")
    send(health, 0, 2, lost=3)
    assert send(health, 2, 10) == []
    assert send(health, 12, 30, lost=1) == [("fault", "program")] and "too slow" in health.events[0].reason
    assert send(health, 42, 7) == [("fault", "program"), ("recovered", "program")]
