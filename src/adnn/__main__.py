"""`python -m adnn` is the `adnn` command."""

from adnn.pipeline.cli import main

main()
