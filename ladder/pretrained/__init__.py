"""Frozen networks that turn photos and texts into vectors."""

from ladder.pretrained._files import NetworkFiles, Unavailable
from ladder.pretrained._network import Network
from ladder.pretrained._shelf import Shelf, network_from

__all__ = ["Network", "NetworkFiles", "Shelf", "Unavailable", "network_from"]
