"""The built-in measures. Each file here defines one, as `MEASURE`, and nothing else lists them.

Planning imports these files, so import xarray or SciPy inside the function that needs it.
"""
