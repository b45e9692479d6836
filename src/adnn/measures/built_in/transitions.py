"""Which stored pattern follows which. The engine counts that, in frames.py.

Its variable lies over two dimensions of patterns, so study/memory/layout.py describes it.
"""

from adnn.measures.record import Measure

MEASURE = Measure(name="transitions", needs_patterns=True)
