"""Which row each tab is shown next."""

import time
from collections.abc import Mapping, Sequence
from itertools import chain

from ladder.active import RANDOM_EVERY
from ladder.labels import CHOSEN, RANDOM
from ladder.page._cards import Cards
from ladder.page._ledger import Ledger

#: A row that one tab has been given goes to no other for so long.
_LEASE_SECONDS = 600


class Dealer:
    """Mixes the learners' picks with rows drawn at random, and gives two tabs different rows.

    Args:
        order: That in which rows are drawn at random.

    Attributes:
        picked: How each row that has been dealt was picked.
        brought_back: Skipped rows that the person wants to see again. They come first.
    """

    def __init__(self, ledger: Ledger, cards: Cards, order: Sequence[int]) -> None:
        self._ledger, self._cards, self._order = ledger, cards, order
        self._leases: dict[int, tuple[str, float]] = {}
        self.picked: dict[int, str] = {}
        self.brought_back: list[int] = []

    def deal(
        self, tab: str, held: Sequence[int], count: int, picks: Mapping[int, str]
    ) -> list[int]:
        """Return up to `count` more rows for a tab that has the rows `held`."""
        now = time.monotonic()
        self._leases = {
            row: (owner, since)
            for row, (owner, since) in self._leases.items()
            if owner != tab and now < since + _LEASE_SECONDS
        } | dict.fromkeys(held, (tab, now))
        rows: list[int] = []
        while len(rows) < count and (pick := self._next(picks)):
            row, self.picked[row] = pick
            self._leases[row] = tab, now
            rows.append(row)
        return rows

    def _next(self, picks: Mapping[int, str]) -> tuple[int, str] | None:
        taken = self._ledger.taken | self._leases.keys()
        returned = ((row, self.picked.get(row, CHOSEN)) for row in self.brought_back)
        chosen = ((row, CHOSEN) for row in (() if self._is_random_due() else picks))
        drawn = ((row, RANDOM) for row in self._order)
        for row, how in chain(returned, chosen, drawn):
            if row not in taken and not self._cards.fault(row):
                return row, how
        return None

    def _is_random_due(self) -> bool:
        unlabelled = (*self._ledger.skipped, *self._leases)
        picked = {row: self.picked[row] for row in unlabelled if row in self.picked}
        ways = list((picked | self._ledger.picked).values())
        return RANDOM_EVERY * ways.count(RANDOM) <= len(ways)
