"""Random tables, written in random dialects, give the features of their plain form."""

import csv
import gzip
import io
import random
from datetime import date, timedelta

import numpy as np
import pytest

from ladder import BadInput
from ladder.config import ReadOptions
from ladder.table import ReadRequest, _delimited, read_table
from tests.support import columns_of

WORDS = ["red", "grün", "a, b", 'say "hi"', "x;y", "two\nlines", "5B", "café"]


def random_table(rng):
    rows, words = rng.randint(70, 400), rng.sample(WORDS, 3)
    makers = [
        lambda: round(rng.gauss(0, 10), 2) + 0.0001,
        lambda: round(rng.uniform(0, 5000), 1),
        lambda: rng.randint(-5, 5000),
        lambda: rng.choice(words),
        lambda: date(2020, 1, 1) + timedelta(rng.randrange(900)),
    ]
    columns = {}
    for n, make in enumerate([makers[0], *rng.choices(makers, k=rng.randint(1, 5))]):
        gaps = rng.choice([0, 0.01, 0.2]) if n else 0
        columns[f"größe {n}"] = [None if rng.random() < gaps else make() for _ in range(rows)]
    columns["label"] = ["a", "b", *rng.choices(["a", "b", None], k=rows - 2)]
    return columns


def written(columns, rng=None):
    """The first of each choice is the plain form."""
    choose = rng.choice if rng else lambda options: options[0]
    mark, grouping, blank = choose(".,"), choose(["", "", "", ","]), choose(["", "", "NA", "null"])
    dates = choose(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%d %b %Y", "%B %d, %Y"])
    marks = str.maketrans(".,", ".," if mark == "." else ",.")

    def spelt(name, cell):
        if cell is None:
            return "" if name == "label" else blank
        if isinstance(cell, int | float):
            return format(cell, grouping).translate(marks)
        return cell.strftime(dates) if isinstance(cell, date) else cell

    out, end = io.StringIO(), choose(["\n", "\r\n"])
    quoting = choose([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(out, delimiter=choose(",;\t|"), lineterminator=end, quoting=quoting)
    writer.writerows([*choose([[], [["Survey of 2020"], []]]), columns])
    for row in zip(*columns.values(), strict=True):
        writer.writerow(map(spelt, columns, row))
        writer.writerows(choose([[]] * 300 + [[[]], [columns], [[""] * len(columns)]]))
    text = out.getvalue().removesuffix(choose(["", end]))
    content = text.encode(choose(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return choose([bytes, bytes, gzip.compress])(content)


@pytest.fixture
def small_blocks(monkeypatch):
    """Returns whether Polars read each block that it was offered."""
    taken, quickly = [], _delimited._quickly

    def watched(*arguments):
        taken.append((chunk := quickly(*arguments)) is not None)
        return chunk

    def shrink():
        monkeypatch.setattr(_delimited, "_FIRST_BLOCK", 1)
        monkeypatch.setattr(_delimited, "_BLOCK", 700)
        monkeypatch.setattr(_delimited, "_quickly", watched)
        return taken

    return shrink


@pytest.mark.parametrize("seed", range(40))
def test_a_dialect_changes_no_feature(read, save, streamed, small_blocks, seed):
    columns = random_table(rng := random.Random(seed))
    plain = read(written(columns))
    small_blocks()
    other = read(content := written(columns, rng))
    assert columns_of(other) == tuple(columns)[:-1]
    np.testing.assert_array_equal(other.labels, plain.labels)
    np.testing.assert_allclose(other.features, plain.features, atol=1e-6)
    np.testing.assert_array_equal(streamed(plain.preprocessor, save(content)), plain.features)


LONG = "a,b,label\n" + "".join(f"{n}.5,{n % 7},{'xy'[n % 2]}\n" for n in range(400))


def test_polars_reads_every_regular_block_with_the_columns_in_any_order(
    read, save, streamed, small_blocks
):
    whole = read(LONG)
    swapped = "".join(",".join(line.split(",")[::-1]) + "\n" for line in LONG.splitlines())
    taken = small_blocks()
    np.testing.assert_array_equal(streamed(whole.preprocessor, save(swapped)), whole.features)
    assert len(taken) > 3 and all(taken)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("300.5,oops,x", "row 302, column 'b': 'oops'"),
        ("300.5,6,x,1", "row 302: there are 4 cells"),
        ("300.5", "row 302: there are 1 cells"),
        ('"300,5",6,x', "row 302, column 'a'.*decimal mark"),
        ('300.5,"6,x', "row 302: a quotation mark"),
    ],
)
def test_a_fault_deep_in_a_file_is_named_by_its_row(read, small_blocks, row, message):
    small_blocks()
    with pytest.raises(BadInput, match=message):
        read(LONG.replace("300.5,6,x", row))


def test_a_total_is_found_below_a_long_table(read, small_blocks):
    small_blocks()
    assert len(read(f"{LONG}Total,1197,\n").labels) == 400


def test_one_column_of_texts_is_not_split_at_its_spaces(save):
    texts = [f"my {n} card is lost" for n in range(9)]
    path, request = (
        save("\n".join(["text", *texts])),
        ReadRequest(ReadOptions(), needs_labels=False),
    )
    assert read_table(path, request).columns[0].texts.to_list() == texts
