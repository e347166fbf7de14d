"""The labelling page: its rows, its labels, the learning behind it, and its server."""

from ladder.page._server import serve
from ladder.page._session import Session
