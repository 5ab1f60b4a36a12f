"""The one way this package compiles a kernel."""

import logging
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event

# Enough freedom to vectorise sums, while NaN and infinity keep their meaning.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}

# Numba's cache notices a change only in a kernel's own file, not in the kernels that it calls.
# Naming each kernel after all of them keeps an upgrade from running stale machine code.
_SOURCES = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
_VERSION = zlib.crc32(b"".join(source for source in _SOURCES if b"@kernel" in source))


class _Notice(event.Listener):  # type: ignore[misc]
    """Says why a first run is slow. Loading from the cache is no such event."""

    told, again = False, "once"

    def on_start(self, started: Any) -> None:
        if not self.told and str(started.data["dispatcher"].py_func.__module__).startswith("pc3."):
            self.told = True
            notice = "compiling, which takes up to half a minute, %s"
            logging.getLogger("pc3").warning(notice, self.again)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile without Numba's memory manager: a kernel neither allocates nor counts references."""
    function.__qualname__ += f"_{_VERSION:x}"
    compiler = numba.njit(
        nogil=True,
        fastmath=_FAST_MATH,
        error_model="numpy",
        _nrt=False,
        forceinline=True,
    )
    compiled = compiler(function)
    try:
        cast(Any, compiled).enable_caching()
    except RuntimeError:  # neither the installation nor the home folder can be written to
        _Notice.again = "at every start; set NUMBA_CACHE_DIR to a writable folder to keep it"
    return cast(Function, compiled)


def bind[Result](
    function: Callable[..., Result], *arguments: Any, open_last: Any = None
) -> Callable[..., Result]:
    """A kernel with its arguments, whose types are then worked out once and not on every call.

    `open_last` is an example of a last argument that each call gives.
    """
    examples = arguments if open_last is None else (*arguments, open_last)
    return partial(cast(Any, function).compile(tuple(map(numba.typeof, examples))), *arguments)
