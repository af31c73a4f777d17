"""Failures that users can expect. The command line shows them as one message, without a traceback."""


class FoveateError(Exception):
    """Something failed. The text says what happened, to what, and what to do next."""

    exit_status = 1


class UsageError(FoveateError):
    """An argument or a setting is wrong, so trying again cannot help."""

    exit_status = 2
