"""Finding the columns of free text and of photos."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ladder.base import logger
from ladder.features._contents import cells_in
from ladder.features._dates import looks_like_date
from ladder.features._people import are_people
from ladder.io import IMAGE_SUFFIXES, Columns, RawChunk
from ladder.pretrained import PretrainedNetworks

_SAMPLE = 2000
#: So many different phrases are no categories, however often they recur.
_MANY, _ROWS_A_CATEGORY = 200, 5


def find_contents(chunks: Sequence[RawChunk], networks: PretrainedNetworks) -> Columns:
    first, found = chunks[0], Columns()
    for place, name in enumerate(names := first.names or ()):
        if (given := first.types.get(name)) in ("text", "image"):
            found[name] = given
        if given not in (None, "string") or not any(place in chunk.texts for chunk in chunks):
            continue
        cells = [text for chunk in chunks for text in chunk.texts.get(place, ()) if text]
        cells = cells[:: 1 + len(cells) // _SAMPLE]
        if all(text.lower().endswith(IMAGE_SUFFIXES) for text in cells):
            paths = [cell for cell in cells_in(first, name, "image") if cell][:50]
            if any(Path(path).is_file() for path in paths) and networks.candidates("image"):
                found[name] = "image"
            else:
                logger.warning(
                    f"The column {name!r} lists images. Beside other columns, learning from them "
                    "takes a `pretrained` network, and paths from the table's folder."
                )
        elif not first.options.text_columns and _is_prose(name, cells, alone=len(names) == 1):
            found[name] = "text"
    return found


def _is_prose(name: str, cells: Sequence[str], *, alone: bool) -> bool:
    """Too varied to be categories, and of several words. Three letters of Thai count as one."""
    counts = Counter(cells)
    if len(counts) <= 5 or len(counts) <= min(_MANY, len(cells) / _ROWS_A_CATEGORY):
        return False
    if all(text[0] in "+-0123456789" and len(text) < 20 for text in counts) or all(
        map(looks_like_date, counts)
    ):
        return False
    parts = [word for text in counts for word in text[:300].split()]
    unspaced = sum(letter >= "\u0e00" for text in counts for letter in text[:300]) // 3
    if alone or sum(any(map(str.isalpha, word)) for word in parts) + unspaced >= 3 * len(counts):
        return any(map(str.isalpha, "".join(parts)))
    # Two words may be a product, but not if they are a code or somebody's name.
    words = sum(len(word) > 2 and not any(map(str.isdigit, word)) for word in parts)
    return max(words, unspaced) >= 1.5 * len(counts) and not are_people(name, list(counts))
