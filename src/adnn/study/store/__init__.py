"""Result files: their layout, writing and opening them, and migrations."""
