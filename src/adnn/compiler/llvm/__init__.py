"""From a model's programs to machine code: its *kernel*, whose functions the engine calls.

Begin with `kernel.py`, which puts a kernel together, and `memory_map.py`, which says where its data
lie. `stretch.py` emits the loop over steps. `single_vector.py` follows the growth of one tangent
vector, and `gram_schmidt.py` that of several. `loops.py` cuts a program into loops, and `emit.py`
writes them, with each operation's own code, and with `totals.py`, `moves.py`, `products.py` and
`vectors.py`. `moments.py` adds a step to an average. `team.py` shares a large step among threads,
and `machine.py` has LLVM translate it all.

The Python here runs once, and *emits* the code that runs later. So Python's `if` and `for` choose
what is emitted, while `with code.if_then(...)` and `with loop(...)` emit a branch and a loop.

- A *lane* is one position in a SIMD vector. Usually each lane holds a run of its own.
- A *cell* of memory is one float for each lane.
- A *class* is a set of neurons that stay exactly alike, and are computed once. Its *members* are
  their number. Without such neurons, each neuron is a class.
- A *row* is a cell for each class. It is filled up with *padding*: copies of the first class
  that have no members, and so add exact zeros to every sum. An array of any other shape is a
  cell for each entry, in C order, and has no padding.
- A *turn* is one pass through the body of a loop over a row. It takes several cells `together`.
- A *small* state has so few numbers that a step needs no loop over them.
- A *record* holds what one step reports to the engine, and the *tape* is an array of records.
"""
