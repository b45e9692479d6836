"""Reading users' files: tables in text, and arrays."""
