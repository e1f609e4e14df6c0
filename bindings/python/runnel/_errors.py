from enum import IntEnum


class ErrorCode(IntEnum):
    """The kind of an Error. The numbers are TensorFlow's."""

    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    OUT_OF_RANGE = 11
    UNIMPLEMENTED = 12
    INTERNAL = 13
    DATA_LOSS = 15

    @classmethod
    def _missing_(cls, value: object) -> "ErrorCode":
        return cls.UNKNOWN


class Error(RuntimeError):
    """A failure in a model, in its inputs or in a run. Whatever raised it stays usable."""

    # Its arguments are the message and the code. With no __init__, the native module can make one.
    @property
    def code(self) -> ErrorCode:
        """What kind of failure it is."""
        return ErrorCode(self.args[1]) if len(self.args) > 1 else ErrorCode.INVALID_ARGUMENT

    def __str__(self) -> str:
        return str(self.args[0]) if self.args else ""
