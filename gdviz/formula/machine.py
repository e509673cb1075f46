"""llvmlite: loading it, and turning assembly into functions that let go of the interpreter while they run."""

import ctypes
import sys
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


@dataclass(frozen=True)
class Machine:
    """This processor. `width` is how many doubles it is best given at once."""

    llvm: Any
    target: Any
    features: str
    width: int


def is_loaded() -> bool:
    return machine.cache_info().currsize > 0


@cache
def machine() -> Machine | None:
    """None where llvmlite is missing or broken, or the system refuses memory that can be executed."""
    try:
        import llvmlite.binding as llvm

        llvm.check_jit_execution()
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target = llvm.Target.from_triple(llvm.get_process_triple())
        if sys.platform == "win32":  # A function with a large frame calls it, and LLVM aborts if it finds none.
            llvm.add_symbol("__chkstk", ctypes.cast(ctypes.CDLL("ntdll")["__chkstk"], ctypes.c_void_p).value)
    except (ImportError, OSError, RuntimeError, AttributeError):
        return None
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on every system. The architecture's basic instructions will do.
        features = ""
    return Machine(llvm, target, features, 8 if "+avx512f" in features.split(",") else 4)


@cache
def c_library() -> ctypes.CDLL | None:
    """The system's mathematical functions, which compiled code calls by their addresses."""
    for name in {"win32": ["ucrtbase"], "darwin": ["libSystem.dylib"]}.get(sys.platform, ["libm.so.6", None]):
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    return None


class Code:
    """The `functions` of some assembly that have these `names`. Each takes a pointer and two 64-bit integers.

    All their memory is freed with this object.
    """

    def __init__(self, host: Machine, assembly: str, names: Sequence[str]) -> None:
        llvm = host.llvm
        processor = llvm.get_host_cpu_name() if host.features else ""
        # The assembly is already as it should run. Optimising it takes three times as long, and gains a tenth.
        generator = host.target.create_target_machine(cpu=processor, features=host.features, opt=0, jit=True)
        context = llvm.create_context()  # The global one would keep every constant and type for ever.
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(assembly, context), generator)
        weakref.finalize(self, _free, engine, context).atexit = False  # A worker may still be running in it then.
        engine.finalize_object()
        self.functions = [_SIGNATURE(engine.get_function_address(name)) for name in names]


def _free(engine: Any, context: Any) -> None:
    engine.close()
    context.close()
