"""What stands behind `numerics.jit`: every use of Numba's private names is here."""
