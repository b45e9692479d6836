"""Sharing a part of one step among threads.

The thread that steps posts some numbered tasks on a board, which is an array of integers. It and
any assisting threads then claim them in order. Which thread does a task never changes a result,
and without assistants the first thread does them all.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir

from adnn.compiler.llvm.vectors import (
    INTEGER,
    POINTER,
    Register,
    Vector,
    entry_at,
    integer,
    new_function,
)

# The board's entries. The first three count all tasks so far, each in a cache line of its own.
_CLAIMED = 0
_DONE = 8
_POSTED = 16
_FIRST = 17  # the count at which the latest posting's tasks begin
_FUNCTION = 18  # the address of the function that does one of them
YIELD = 19  # the address of C's sched_yield
SLEEP = 20  # the address of C's usleep
NEWS = 21  # rises with each posting, and at last to DISMISSED
_POINTERS = 22  # From here on, the pointers that the latest posting's tasks are given.
BOARD_SIZE = 64  # A thread's own scratch memory follows its board.

DISMISSED = 2**62  # the NEWS at which the assisting threads end
_EAGER_TURNS = 512  # A waiting thread looks so often at once,
_NAP = 50  # and then every so many microseconds.


def _entry(code: ir.IRBuilder, board: ir.Value, entry: int) -> ir.Value:
    return code.gep(board, [INTEGER(entry)], source_etype=INTEGER)


def _read(code: ir.IRBuilder, board: ir.Value, entry: int) -> ir.Value:
    """Read a count, and with it all that other threads wrote before they raised it."""
    return code.load_atomic(_entry(code, board, entry), "acquire", 8, typ=INTEGER)


def _call(code: ir.IRBuilder, board: ir.Value, entry: int, *arguments: ir.Value) -> None:
    """Call the function whose address is in this entry."""
    kind = ir.FunctionType(INTEGER, [argument.type for argument in arguments])
    code.call(code.inttoptr(entry_at(code, board, entry), kind.as_pointer()), arguments)


@contextmanager
def _while_below(code: ir.IRBuilder, board: ir.Value, entry: int, limit: Any) -> Iterator[ir.Value]:
    """Repeat the block as long as an entry is below the limit."""
    test, body, after = (code.append_basic_block() for _ in range(3))
    code.branch(test)
    code.position_at_end(test)
    count = _read(code, board, entry)
    code.cbranch(code.icmp_signed("<", count, integer(limit)), body, after)
    code.position_at_end(body)
    yield count
    code.branch(test)
    code.position_at_end(after)


def _wait(code: ir.IRBuilder, board: ir.Value, entry: int, limit: ir.Value) -> None:
    """Wait until an entry reaches the limit. Sleeping frees the core for a thread that has none."""
    turns = Register(Vector.of(code, 0, 1, INTEGER))
    with _while_below(code, board, entry, limit):
        turns.store(turns.load() + 1)
        with code.if_else((turns.load() > _EAGER_TURNS).any()) as (late, early):
            with late:
                _call(code, board, SLEEP, ir.IntType(32)(_NAP))
            with early:
                _call(code, board, YIELD)


def _work(code: ir.IRBuilder, board: ir.Value, own: ir.Value) -> None:
    """Claim and do tasks until none is left. The scratch memory is that after the board `own`."""
    with _while_below(code, board, _CLAIMED, _read(code, board, _POSTED)) as task:
        following = code.add(task, INTEGER(1))
        claim = code.cmpxchg(_entry(code, board, _CLAIMED), task, following, "acq_rel", "acquire")
        with code.if_then(code.extract_value(claim, 1)):  # No other thread came first.
            number = code.sub(task, entry_at(code, board, _FIRST))
            _call(code, board, _FUNCTION, board, _entry(code, own, BOARD_SIZE), number)
            code.atomic_rmw("add", _entry(code, board, _DONE), INTEGER(1), "release")


class Task(NamedTuple):
    """What the code of a task is given."""

    code: ir.IRBuilder
    board: ir.Value
    scratch: ir.Value  # of the thread that does it
    number: ir.Value
    pointers: list[ir.Value]

    def back_and_forth(self, tasks: int) -> ir.Value:
        """Its number, but counted from the end in every second posting of that many tasks."""
        code = self.code
        posting = code.udiv(entry_at(code, self.board, _FIRST), INTEGER(tasks))
        from_end = code.sub(INTEGER(tasks - 1), self.number)
        return code.select(code.trunc(posting, ir.IntType(1)), from_end, self.number)

    def wait_for(self, tasks: ir.Value) -> None:
        """Go on once that many tasks of this posting are done."""
        first = entry_at(self.code, self.board, _FIRST)
        _wait(self.code, self.board, _DONE, self.code.add(first, tasks))


def share(
    code: ir.IRBuilder,
    board: ir.Value,
    tasks: Any,
    pointers: list[ir.Value],
    body: Callable[[Task], None],
) -> None:
    """Have that many tasks done, whose code `body` emits, and wait for them."""
    function = _emit_task(code.module, len(pointers), body)
    first = entry_at(code, board, _POSTED)
    entries = {_FIRST: first, _FUNCTION: function} | dict(enumerate(pointers, _POINTERS))
    for entry, value in entries.items():
        code.store(value, _entry(code, board, entry))
    code.atomic_rmw("add", _entry(code, board, _POSTED), integer(tasks), "release")
    code.atomic_rmw("add", _entry(code, board, NEWS), INTEGER(1), "release")
    _work(code, board, board)
    _wait(code, board, _DONE, code.add(first, integer(tasks)))
    if "assist" not in code.module.globals:
        _emit_assist(code.module)


def _emit_task(module: ir.Module, pointers: int, body: Callable[[Task], None]) -> ir.Function:
    """task(the board, scratch memory, its number) finds that many pointers on the board."""
    kind = ir.FunctionType(INTEGER, [POINTER, POINTER, INTEGER])
    function = ir.Function(module, kind, module.get_unique_name("task"))
    code = ir.IRBuilder(function.append_basic_block())
    first_block = code.append_basic_block()
    code.branch(first_block)  # The entry block is left to the registers.
    code.position_at_end(first_block)
    board, scratch, number = function.args
    given = [entry_at(code, board, _POINTERS + n, POINTER) for n in range(pointers)]
    body(Task(code, board, scratch, number, given))
    code.ret(INTEGER(0))
    return function


def _emit_assist(module: ir.Module) -> None:
    """assist(the board, an array like it) is all that an assisting thread runs."""
    code = new_function(module, "assist", 2, separate=False)
    board, own = code.function.args
    with _while_below(code, board, NEWS, DISMISSED) as news:
        _work(code, board, own)
        _wait(code, board, NEWS, code.add(news, INTEGER(1)))
    code.ret(INTEGER(0))
