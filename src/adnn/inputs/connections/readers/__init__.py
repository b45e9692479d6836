"""Matrices from files: square tables, lists of links and arrays.

Begin with `matrix_files.read_matrix`, which chooses a reader by the file's suffix and by the keys
in `matrix_keys`. A text is a list of links if `link_headers` finds a header for one, or if the keys
or the suffix say so. `link_tables` reads such a list, and `matrix_tables` reads any other text as a
square table.

A *node* is a neuron as a file names it, by a name or by an integer *id*. A *link* is one weight,
and its two *ends* are its source and its target. The target gives the matrix's row.
"""
