"""Errors that a user can put right. Each message is one line: the cause, then the remedy."""


class DlsmError(Exception):
    """Something outside the program is wrong: a file, a device, a port."""

    exit_code = 1


class UsageError(DlsmError):
    """The options or the settings are wrong, so trying again cannot help."""

    exit_code = 2
