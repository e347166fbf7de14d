"""Frozen networks that turn photos and texts into vectors."""

from ladder.pretrained._choice import PretrainedNetworks, network_from
from ladder.pretrained._files import NetworkFiles, Unavailable
from ladder.pretrained._network import Network

__all__ = ["Network", "NetworkFiles", "PretrainedNetworks", "Unavailable", "network_from"]
