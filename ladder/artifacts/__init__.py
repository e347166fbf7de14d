"""Trained models, and their files."""

from ladder.artifacts._card import card_in_words, card_of
from ladder.artifacts._export import export_onnx
from ladder.artifacts._model import Model, inference_for
from ladder.artifacts._predictions import predictions_for

__all__ = ["Model", "card_in_words", "card_of", "export_onnx", "inference_for", "predictions_for"]
