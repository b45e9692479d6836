"""What a step can do besides advancing the state. Each is one bit of `settings[EXTRAS]`."""

FRAME = 1  # Write the thresholded output into the step's record.
OBSERVE = 2  # Write the observables into the record, and add them to their statistics.
# Write what only the log of a cycle needs: how many values are close to a jump, and with WITHIN
# the factors by which the differences within classes have grown.
LAP = 4
WITHIN = 8  # Advance the differences within classes, if there are tangent vectors too.
SIZES = 16  # Raise each variable's cell, from `sizes_at` on, to its largest absolute value.
STATE = 32  # Write a small state in place of the record. It excludes all else, and tangent vectors.

RECORDED = FRAME | LAP  # With either of these, each step has a record of its own on the tape.
