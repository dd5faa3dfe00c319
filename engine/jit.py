"""The numba decorators of the ARC operations and the grid agent's search.

numba invalidates a cached function only when the function's own file changes. After changing a function that other
files call, delete the __pycache__ directories beside those files.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.extending import register_jitable


def jit_entry_point[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. Without a writable cache directory, each process compiles it again."""
    dispatcher = numba.njit(nogil=True)(function)
    # numba raises RuntimeError if no cache directory is writable. With NUMBA_DISABLE_JIT there is no dispatcher.
    if dispatcher is not function:
        with suppress(RuntimeError):
            dispatcher.enable_caching()
    return cast(F, dispatcher)


def jit_helper[F: Callable[..., Any]](function: F) -> F:
    """Register a function that only compiled code calls. It is compiled with its callers, in half the time."""
    return register_jitable(no_cfunc_wrapper=True)(function)


def jit_inline[F: Callable[..., Any]](function: F) -> F:
    """Inline a thin wrapper, so that the large functions that it calls are not optimized a second time."""
    return register_jitable(inline="always")(function)
