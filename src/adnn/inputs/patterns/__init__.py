"""Patterns: the built-in sets, users' files, drawn sets and distorted cues.

Begin with `sources.load_patterns`, which turns a *source* into a list of `pattern.Pattern`s. A
source is whatever a user names: a built-in set, a folder, a file, an array, or the keys in
`options`. `single_files` reads a file of one pattern, and `stacks` reads a *stack*, a file of many.
Both get numbers from `texts`, `images` or an array, and `levels` splits those into 0 and 1.

A *grid* is a pattern's pixels in rows and columns. A *drawing* is a grid that is typed with two
characters, such as . and #. A *label* is what a file calls a pattern, and several may share one.
`sets` and `table1` draw stored patterns at random, and `cues` distorts patterns. There a *key*
seeds random draws, as in `adnn.base.streams`.
"""
