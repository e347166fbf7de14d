"""Wires data, model, loop and extensions into runs. The commands and the estimator use it."""
