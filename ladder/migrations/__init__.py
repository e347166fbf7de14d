"""Turns what earlier releases stored into today's form, as it is opened. No other code knows it."""

from ladder.migrations._checkpoints import upgraded_checkpoint
