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
_CLAIMED, _DONE, _POSTED = 0, 8, 16
# FIRST is the number of the latest posting's first task. YIELD and SLEEP are the addresses of C's
# sched_yield and usleep. NEWS rises with each posting, and at last to DISMISSED.
_FIRST, _FUNCTION, YIELD, SLEEP, NEWS, _POINTERS = range(17, 23)
DISMISSED = 2**62
_EAGER_TURNS, _NAP = 512, 50  # A waiting thread looks so often at once, and then every so many µs.
BOARD_SIZE = 64  # A thread's own scratch memory follows its board.


def _entry(code: ir.IRBuilder, board: ir.Value, entry: int) -> ir.Value:
    return code.gep(board, [INTEGER(entry)], source_etype=INTEGER)


def _read(code: ir.IRBuilder, board: ir.Value, entry: int) -> ir.Value:
    """A count, and with it all that other threads wrote before they raised it."""
    return code.load_atomic(_entry(code, board, entry), "acquire", 8, typ=INTEGER)


def _call(code: ir.IRBuilder, board: ir.Value, entry: int, *arguments: ir.Value) -> None:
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
    """Until an entry reaches the limit. Sleeping frees the core for a thread that has none."""
    turns = Register(Vector.of(code, 0, 1, INTEGER))
    with _while_below(code, board, entry, limit):
        turns.store(turns.load() + 1)
        with code.if_else((turns.load() > _EAGER_TURNS).any()) as (late, early):
            with late:
                _call(code, board, SLEEP, ir.IntType(32)(_NAP))
            with early:
                _call(code, board, YIELD)


def _work(code: ir.IRBuilder, board: ir.Value, own: ir.Value) -> None:
    """Claim and do tasks until none is left."""
    with _while_below(code, board, _CLAIMED, _read(code, board, _POSTED)) as task:
        following = code.add(task, INTEGER(1))
        claim = code.cmpxchg(_entry(code, board, _CLAIMED), task, following, "acq_rel", "acquire")
        with code.if_then(code.extract_value(claim, 1)):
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
    module, kind = code.module, ir.FunctionType(INTEGER, [POINTER, POINTER, INTEGER])
    function = ir.Function(module, kind, module.get_unique_name("task"))
    inner = ir.IRBuilder(function.append_basic_block())
    inner.branch(first_block := inner.append_basic_block())  # The entry is left to the registers.
    inner.position_at_end(first_block)
    its_board, scratch, number = function.args
    given = [entry_at(inner, its_board, _POINTERS + n, POINTER) for n in range(len(pointers))]
    body(Task(inner, its_board, scratch, number, given))
    inner.ret(INTEGER(0))

    first = entry_at(code, board, _POSTED)
    entries = {_FIRST: first, _FUNCTION: function} | dict(enumerate(pointers, _POINTERS))
    for entry, value in entries.items():
        code.store(value, _entry(code, board, entry))
    code.atomic_rmw("add", _entry(code, board, _POSTED), integer(tasks), "release")
    code.atomic_rmw("add", _entry(code, board, NEWS), INTEGER(1), "release")
    _work(code, board, board)
    _wait(code, board, _DONE, code.add(first, integer(tasks)))
    if "assist" not in module.globals:
        _emit_assist(module)


def _emit_assist(module: ir.Module) -> None:
    """assist(the board, an array like it) is all that an assisting thread runs."""
    code = new_function(module, "assist", 2, separate=False)
    board, own = code.function.args
    with _while_below(code, board, NEWS, DISMISSED) as news:
        _work(code, board, own)
        _wait(code, board, NEWS, code.add(news, INTEGER(1)))
    code.ret(INTEGER(0))
