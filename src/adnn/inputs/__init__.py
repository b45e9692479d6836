"""What a study takes in besides its model: patterns and weights, made or read from files.

`patterns` has the stored patterns and the cues, and `connections` has the weights. Both read users'
files with `reading`, which knows tables and arrays, but not what they are for.

People save the same data in many ways, so the readers work out a file's layout by rules. A file
that could be read in two ways is refused, with the key that settles it.
"""
