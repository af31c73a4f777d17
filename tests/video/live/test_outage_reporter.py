from foveate.video.live.outage_reporter import OutageReporter


def test_a_night_offline_takes_a_line_an_hour():
    events = []
    outages = OutageReporter("cam", events)
    for now_s in range(0, 8 * 3600, 2):
        outages.failed("refused", now_s)
    outages.flowing(8 * 3600)
    assert events == [("fault", "no video from cam: refused")] * 8 + [
        ("recovered", "video from cam is back after 28800.0 s")
    ]


def test_a_flapping_stream_falls_quiet_and_is_announced_once_it_holds():
    events = []
    outages = OutageReporter("cam", events)
    for now_s in range(1000):
        if now_s % 4 or now_s > 900:
            outages.flowing(now_s)
        else:
            outages.failed("ended", now_s)
    assert [event for event, _ in events] == ["fault", "recovered"] * 3
