"""The kernels: orbits, exponents and periods. Arrays in, arrays out."""
