from typing import Literal, NamedTuple, get_args

from . import _native

Reclaim = Literal["background", "inline", "off"]  # In the order of runnel::Reclaim.


def place_among(choices: object, name: str, chosen: str) -> int:
    """Where `chosen` stands in a Literal type, for the argument `name`."""
    if chosen not in get_args(choices):
        raise ValueError(f"{name} is one of {', '.join(get_args(choices))}, and not {chosen!r}")
    return get_args(choices).index(chosen)


class Memory(NamedTuple):
    """In bytes."""

    in_use: int  # By tensors, arenas and packed weights.
    cached: int  # Free, and kept for reuse.
    peak: int
    returned: int  # To the operating system, in total.


class Runtime:
    """One thread pool and one allocator, which any number of Sessions may share.

    Args:
        threads: How many work on a run, the caller included. 0 means every usable CPU.
        memory_limit: The most bytes for tensors and packed weights. 0 means no limit.
        reclaim: Who gives idle memory back to the operating system.
    """

    def __init__(
        self, threads: int = 0, *, memory_limit: int = 0, reclaim: Reclaim = "background"
    ) -> None:
        if threads < 0 or memory_limit < 0:
            raise ValueError("threads and memory_limit cannot be negative")
        mode = place_among(Reclaim, "reclaim", reclaim)
        self._native = _native.Runtime(threads, memory_limit, mode)

    @property
    def threads(self) -> int:
        """How many work on a run."""
        return self._native.threads()

    def memory(self) -> Memory:
        """What it holds now."""
        return Memory(*self._native.memory())

    def trim(self) -> None:
        """Gives back at once all memory that is kept only for reuse."""
        self._native.trim()
