"""Reading users' files: tables in text, and arrays.

Every reader works inside `opening.reading`, which turns any fault into one line that names the
file. For text, begin with `text_tables`: `splitting` turns the text into its `Row`s, and the caller
makes a `Table` of those. `records` does so for tables whose columns are known by name. `arrays`
reads NumPy's and MATLAB's files.

A *header* is the row that names the columns, and its first cell is the *corner*. A *title* is any
other line of words above a table, and a *heading* is either of the two. A *label* names a row.
"""
