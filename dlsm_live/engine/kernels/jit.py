"""How kernels are compiled, and how their cache is kept trustworthy."""

import functools
import types
import zlib
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any, cast

import numba

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
may_compile = ContextVar("may_compile", default=True)


class NotCachedError(Exception):
    """An entry point would have to be compiled into the cache, and `may_compile` is off."""


class _Unfinished(numba.core.codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that is only linked into its callers. They optimise it and make the machine code."""

    codegen = types.SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _ForLinking(numba.core.compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A step that only other kernels call. Without numba's runtime it cannot allocate."""
    options = _OPTIONS | {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": _ForLinking}
    compiled = numba.njit(**options)(function)
    # numba would compile it again for each constant that it is called with.
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template(
        tuple(map(numba.types.unliteral, kinds)), named
    )
    return cast(Function, compiled)


@functools.cache
def _engine_checksum() -> int:
    engine = Path(__file__).parents[1]
    outside = "model/parts.py", "audio/mixing.py"  # constants and kernels that others compile in
    sources = [*sorted(engine.rglob("*.py")), *(engine.parent / name for name in outside)]
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


def entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that Python calls. It releases the GIL, and is cached on disk where possible."""
    # numba watches only this function's file, not those of the kernels that it calls.
    function.__qualname__ += f"_{_engine_checksum():08x}"
    compiled = numba.njit(**_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # nowhere to write: compile at every start
        return cast(Function, compiled)
    compiled._cache = _ForgivingCache(function)
    return cast(Function, compiled)


class _ForgivingCache(numba.core.caching.FunctionCache):  # type: ignore[misc]
    """Treats a damaged cache as an empty one, and a full disk as no cache."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that it can compile, which cached code does not need.
        numba.core.runtime.rtsys.initialize(context)
        try:
            if compiled := self._load_overload(signature, context):
                return compiled
        except Exception:  # unpickling damaged bytes can raise anything
            self._try(self.flush)
        if not may_compile.get():
            raise NotCachedError
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._try(super().save_overload, signature, compiled)

    def _try(self, write: Callable[..., None], *arguments: Any) -> None:
        try:
            write(*arguments)
        except OSError:
            self.disable()
