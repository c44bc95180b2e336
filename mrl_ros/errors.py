"""The one error that users see."""


class InputError(Exception):
    """Something the user gave cannot be used. The message is one line that names the cause and the fix."""
