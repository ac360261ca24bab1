"""The error that tflift raises for a problem that its user can mend."""


class InputError(Exception):
    """Bad usage or input. The message names the file and the cause."""
