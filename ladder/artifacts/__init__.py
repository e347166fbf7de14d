"""The trained model and its file, `model.h5`."""

from ladder.artifacts._model import Model, inference_for

__all__ = ["Model", "inference_for"]
