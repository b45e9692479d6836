"""Tables of rates and means, from the Datasets that studies give. Nothing here simulates.

Begin with main_table.py, which makes summary.csv and recognition.csv, and follow its calls:

1. checking.py brings a Dataset to one shape, however its user has sliced, masked or joined it.
2. blocks.py cuts it into blocks, and pieces.py reads each block in pieces, so that no table loads a
   whole result. repeats.py finds the distinct runs.
3. rates.py and cells.py reduce the runs of each cell to shares, means and intervals.
   sums.py adds up the pieces, and exponents.py says how a mean treats -inf.

The other tables are built on the same steps, and table_files.py says which ones a study gets.
metadata.py reads what a Dataset says of its own axes and models.

Terms:
    grid point: One value of each swept axis. Its runs differ in their stimulus and trial.
    group: The stimuli that a table pools, which are usually those of one kind. Runs without
        patterns are read as if they had a single stimulus.
    cell: One grid point and one group. It is a row of the main table.
    distinct run: One that counts. Trials that draw nothing at random are one run, and so is a trial
        that was joined twice. A masked run does not count.
    block: Some grid points with all their runs, as a Dataset that has not been read yet.
    piece: Some stimuli and trials of a block, few enough to be read as arrays.
    own dimension: One along which a single run has several values, as `hits` has along `pattern`.
    outcome: Something that is true or false of a run, such as being chaotic or ideal.
    share, rate: The fraction of a cell's distinct runs of which something is true.
"""
