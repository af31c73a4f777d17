import time


def wait_for(condition, what="the condition", timeout_s=60):
    """The first true value of `condition()`. The deadline is generous, for a loaded machine."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value
