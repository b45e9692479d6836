"""Threads that take over parts of a large step. `adnn.compiler.llvm.team` emits their code."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

from adnn.compiler.llvm import team
from adnn.compiler.llvm.memory_map import aligned_zeros
from adnn.engine.workspace import Workspace


@contextmanager
def assisted(space: Workspace, threads: int) -> Iterator[None]:
    """Within the block, up to that many threads in all share the large parts of each step."""
    assistants = []
    if space.assist and threads > 1 and os.name == "posix":
        c_library = ctypes.CDLL(None)
        space.board[team.YIELD] = ctypes.cast(c_library.sched_yield, ctypes.c_void_p).value
        space.board[team.SLEEP] = ctypes.cast(c_library.usleep, ctypes.c_void_p).value
        space.board[team.NEWS] = 0
        assistants = [Thread(target=_assist, args=[space], daemon=True) for _ in range(threads - 1)]
    try:
        for thread in assistants:
            thread.start()
        yield
    finally:
        space.board[team.NEWS] = team.DISMISSED
        for thread in assistants:
            if thread.is_alive():
                thread.join()


def _assist(space: Workspace) -> None:
    scratch = aligned_zeros(len(space.board))
    function = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)(space.assist)
    function(space.board.ctypes.data, scratch.ctypes.data)
