"""The error that users see."""


class Pi05Error(ValueError):
    """Bad input. The message is one line that names the cause."""


class Unreachable(Pi05Error):
    """A policy server is down, silent or changed. The same call may succeed later."""


class UnknownWord(Pi05Error):
    """A model with a word vocabulary was given a word outside it."""
