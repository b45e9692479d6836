"""One module per stage, each with a `run(job)`.

A stage runs again when any code that it imports changes, so each imports only what it needs, and
knows the job's class for type checking alone.
"""
