"""The errors that tflift raises for problems that its user can mend."""


class InputError(Exception):
    """Bad usage or input. The message names the file and the cause."""


class Unreadable(ValueError):
    """One file cannot be taken in. It becomes a finding, and other files go on."""

    def __init__(self, message: str, advice: str, line: int = 1) -> None:
        super().__init__(message)
        self.advice, self.line = advice, line
