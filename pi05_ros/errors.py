"""The error that users see."""


class Pi05Error(ValueError):
    """Bad input. The message is one line that names the cause."""
