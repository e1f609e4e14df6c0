import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import convert
from ._errors import Error, ErrorCode
from ._profile import Profile
from ._runtime import Runtime, place_among
from ._signature import Signature, TensorInfo, signature, tensor_info

Precision = Literal["exact", "float32", "bfloat16", "int8"]  # In the order of runnel::Precision.
Names = str | Iterable[str]

# Session.run() keeps this many prepared calls.
_MAX_CALLS = 32


def _tuple(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


class Call:
    """A run with its names resolved, from Session.prepare(). Thread-safe.

    Attributes:
        feeds: The names of its arguments.
        fetches: The names of its results.
    """

    def __init__(
        self, native: _native.Call, feeds: list[TensorInfo], fetches: tuple[str, ...]
    ) -> None:
        self._native = native
        self._dtypes = [feed.dtype for feed in feeds]
        self.feeds = tuple(feed.name for feed in feeds)
        self.fetches = fetches
        self._places = tuple(enumerate(fetches))  # Cheaper than a zip() in each run.

    def __call__(
        self, *inputs: ArrayLike, timeout: float | None = None, profile: Profile | None = None
    ) -> list[NDArray[Any]]:
        """Takes a value for each feed, and gives an array for each fetch, as Session.run() does."""
        return self._run(inputs, timeout, profile)

    def _run(
        self, inputs: tuple[object, ...], timeout: float | None, profile: Profile | None
    ) -> list[NDArray[Any]]:
        recorder = profile._native if profile else None
        results = self._native.run(inputs, timeout, recorder)
        if results is None:
            arrays = tuple(map(convert, self.feeds, inputs, self._dtypes))
            results = self._native.run(arrays, timeout, recorder)
        if results is None:
            types = ", ".join(str(array.dtype) for array in arrays)
            raise Error(f"the feeds are {types}, and no tensor has one of those types")
        return results


class Session:
    """A loaded model, with its variables and tables. Thread-safe.

    Args:
        model: The path of a SavedModel folder, a GraphDef or a .meta file; or a GraphDef's bytes.
        threads: How many work on a run, the caller included. 0 means every usable CPU.
        precision: What float32 layers compute in. Feeds and fetches keep their types.
        signature: That of runs which name none. By default "serving_default", or the only one.
        tags: Which graph of a SavedModel to load. By default its only one, or else "serve".
        optimize: Whether to fuse and reorder ops.
        one_dnn: Whether oneDNN runs all that it can, or nothing. By default, what it runs faster.
        copy_weights: Whether to copy them into memory, so that their files may be written over.
        runtime: A pool and an allocator to share with other Sessions, in place of `threads`.
        timeout: The most seconds for each run that loading makes.

    Attributes:
        runtime: The one that it runs on.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes,
        *,
        threads: int = 0,
        precision: Precision = "float32",
        signature: str = "",
        tags: Names = (),
        optimize: bool = True,
        one_dnn: bool | None = None,
        copy_weights: bool = False,
        runtime: Runtime | None = None,
        timeout: float | None = None,
    ) -> None:
        if runtime and threads:
            raise ValueError("a runtime has its own threads, so give one or the other")
        self.runtime = runtime or Runtime(threads)
        self._calls: dict[object, Call] = {}
        self._native = _native.open(
            source=os.fsencode(model),
            is_path=not isinstance(model, bytes),
            runtime=self.runtime._native,
            tags=_tuple(tags),
            signature=signature,
            precision=place_among(Precision, "precision", precision),
            optimize=optimize,
            one_dnn=one_dnn,
            copy_weights=copy_weights,
            timeout=timeout,
        )

    def run(
        self,
        feeds: Mapping[str, ArrayLike] = {},
        fetches: Names = (),
        targets: Names = (),
        *,
        signature: str = "",
        timeout: float | None = None,
        profile: Profile | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Runs the model without the GIL, and gives the fetches by name. Ctrl-C stops it.

        A name is a key of the signature, "node:index", or "node" for output 0.

        Args:
            feeds: A row-major array of the input's type is read in place. Anything else is
                converted, unless that would lose a fraction or overflow. Strings are str or bytes.
            fetches: By default all the signature's outputs, unless there are targets. Each result
                is the caller's own. Strings come as bytes objects, and bfloat16 as float32.
            targets: Nodes to run for their effects.
            signature: By default the Session's.
            timeout: The most seconds that the run may take.
            profile: Where to record its steps.
        """
        fetches = _tuple(fetches) if fetches else ()
        targets = _tuple(targets) if targets else ()
        key = tuple(feeds), fetches, targets, signature
        call = self._calls.get(key) or self._remember(key)
        results = call._run(tuple(feeds.values()), timeout, profile)
        return {name: results[place] for place, name in call._places}

    def prepare(
        self,
        feeds: Names | None = None,
        fetches: Names = (),
        targets: Names = (),
        *,
        signature: str = "",
    ) -> Call:
        """Resolves the names of a run once. `feeds` are by default all the signature's inputs."""
        fetches, targets = _tuple(fetches), _tuple(targets)
        if not fetches and not targets:
            fetches = tuple(self._signature(signature).outputs)
        feeds = _tuple(self._signature(signature).inputs if feeds is None else feeds)
        keys = self._signature(signature).inputs if signature else {}
        inputs = [keys.get(name) or self.describe(name) for name in feeds]
        dtypes = [each._number for each in inputs]
        native = self._native.prepare(feeds, dtypes, fetches, targets, signature)
        return Call(native, inputs, fetches)

    @cached_property
    def signature(self) -> Signature:
        """That of runs which name none. For a GraphDef, its placeholders and likely outputs."""
        return signature(self._native.signature())

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        """All of them, and the functions of a SavedModel's objects. As slow as a first run."""
        found: dict[str, Signature] = {}
        for each in self._native.signatures():
            found.setdefault(each[0], signature(each))
        return found

    def describe(self, name: str) -> TensorInfo:
        """The type and the declared shape of any tensor that can be fed."""
        return tensor_info(self._native.describe(name))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes a SavedModel if one was loaded, and else a checkpoint, in TensorFlow's format."""
        self._native.save(os.fsencode(folder))

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Reads the variables from a folder that was saved to, or from a checkpoint's prefix."""
        self._native.restore(os.fsencode(path))

    def _signature(self, name: str) -> Signature:
        if name and name not in self.signatures:
            known = ", ".join(self.signatures)
            raise Error(f'no signature "{name}"; the model has {known}', ErrorCode.NOT_FOUND)
        return self.signatures[name] if name else self.signature

    def _remember(self, key: tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...], str]) -> Call:
        call = self.prepare(*key[:3], signature=key[3])
        if len(self._calls) >= _MAX_CALLS:
            self._calls.clear()
        self._calls[key] = call
        return call
