"""One module per stage, each with a `run(task)`. A job imports only its own."""
