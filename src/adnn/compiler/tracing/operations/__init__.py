"""The operations that work element by element, such as `+`, `np.tanh` and `np.where`.

Each is one `Operation` (record.py), which holds all that the compiler knows of it. The records lie
in a few files by family, and table.py collects them. To add an operation, write its record in the
file of its family, and any function that its code needs beside it. `TANH` in exponentials.py is a
full example, and `SIGN` in piecewise.py shows one that is only a formula of others.

A record's code works on `Operand`s (operand.py), which offer exactly rounded operations alone. It
calls no library's function, whose last digit would differ between CPUs and which chaos would
amplify. Each function here is good to a few units in the last place, and passes a NaN on.
"""
