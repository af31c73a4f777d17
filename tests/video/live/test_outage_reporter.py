from foveate.video.live.outage_reporter import OutageReporter


def test_a_night_offline_takes_a_line_an_hour():
    news = []
    outages = OutageReporter("cam", news)
    for now_s in range(0, 8 * 3600, 2):
        outages.failed("refused", now_s)
    outages.flowing(8 * 3600)
    assert news == [("fault", "no video from cam: refused")] * 8 + [
        ("recovered", "video from cam is back after 28800.0 s")
    ]


def test_a_flapping_stream_falls_quiet_and_is_announced_once_it_holds():
    news = []
    outages = OutageReporter("cam", news)
    for now_s in range(1000):
        if now_s % 4 or now_s > 900:
            outages.flowing(now_s)
        else:
            outages.failed("ended", now_s)
    assert [event for event, _ in news] == ["fault", "recovered"] * 3
