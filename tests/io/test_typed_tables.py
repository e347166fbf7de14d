import io
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlwt

from ladder import BadInput
from ladder.features import examples_from_arrays
from ladder.io._writing import write_table

COLUMNS = {
    "width": [1.5, -2.25, None, 0.5],
    "count": [12, 34, 7, 17],
    "colour": ["red", "blüe", "red", None],
    "day": [date(2024, 1, 31), date(2024, 3, 2), date(2024, 2, 1), date(2024, 7, 9)],
    "label": ["cat", None, "dog", "cat"],
}
FRAME = pl.DataFrame(COLUMNS)
ROWS = [list(COLUMNS), *map(list, FRAME.rows())]


def write_xls(file):
    sheet = (book := xlwt.Workbook()).add_sheet("pets")
    for top, row in enumerate(ROWS):
        for left, cell in enumerate(row):
            shown = "yyyy-mm-dd" if isinstance(cell, date) else "General"
            sheet.write(top, left, cell, xlwt.easyxf(num_format_str=shown))
    book.save(file)


def workbook(rows, edit=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    edit(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


WRITERS = {
    "parquet": FRAME.write_parquet,
    "feather": FRAME.write_ipc,
    "jsonl": FRAME.write_ndjson,
    "xls": write_xls,
    "xlsx": lambda file: file.write(workbook(ROWS)),
    "ods": lambda file: pd.DataFrame(COLUMNS).to_excel(file, engine="odf", index=False),
}


@pytest.mark.parametrize("form", WRITERS)
def test_each_format_reads_as_csv_does_and_is_refused_if_cut_short(read, save, streamed, form):
    WRITERS[form](file := io.BytesIO())
    clean, other = read(FRAME.write_csv()), read(content := file.getvalue(), "named.wrongly")
    np.testing.assert_array_equal(other.features, clean.features)
    assert other.labels.tolist() == [0, -1, 1, 0]
    np.testing.assert_array_equal(streamed(clean.codec, save(content)), clean.features)
    with pytest.raises(BadInput, match="damaged"):
        read(content[: len(content) // 3])


@pytest.mark.parametrize("frame", [FRAME.drop("label"), pd.DataFrame(COLUMNS).iloc[:, :-1]])
def test_a_frame_reads_as_csv_does(read, frame):
    found = examples_from_arrays(frame, [0, -1, 1, 0])
    np.testing.assert_array_equal(found.features, read(FRAME.write_csv()).features)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"zip": pd.Categorical([10, 20, 10, 30])}),
        pl.DataFrame({"zip": ["10", "20", "10", "30"]}),
        pl.DataFrame({"zip": pl.Series(["10", "20", "10", "30"], dtype=pl.Categorical)}),
    ],
)
def test_a_frames_types_are_believed(frame):
    found = examples_from_arrays(frame, [0, 1, 0, 1])
    assert found.features.tolist() == np.eye(3)[[0, 1, 0, 2]].tolist()
    assert found.codec.transform(pd.DataFrame({"zip": [30]})).tolist() == [[0, 0, 1]]


def test_json_lines_as_python_writes_them(read):
    lines = '\ufeff\n{"a": 1, "label": "x"}\n\n{"a": NaN}\n{"label": "y", "a": 3.0}\n'
    assert read(lines).features[:, 0] == pytest.approx([-1, 0, 1], abs=1e-6)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_duration_is_a_number(library):
    frame = library.DataFrame({"wait": [timedelta(hours=1), None, timedelta(hours=3)]})
    assert examples_from_arrays(frame, [0, 1, 0]).features[:, 0] == pytest.approx(
        [-1, 0, 1], abs=1e-6
    )


def test_a_long_id_keeps_its_digits(read, save):
    table = pl.DataFrame({"id": [2**60 + 1, None], "a": [1, 2], "label": [0, 1]})
    table.write_parquet(file := io.BytesIO())
    codec = read(file.getvalue(), id_column="id").codec
    assert next(codec.read(save(file.getvalue()), with_labels=False)).ids == [str(2**60 + 1), ""]


def test_a_nested_column_is_refused(read):
    with pytest.raises(BadInput, match="list or a record"):
        read('{"a": [1, 2], "label": "x"}\n{"a": [3], "label": "y"}\n')


def test_a_merged_value_belongs_to_every_row_that_it_spans(read):
    rows = [["a", "label"], [1, "x"], [2], [3], [4, "y"], [5]]
    merged = workbook(rows, lambda book: book.active.merge_cells("B2:B4"))
    assert read(merged).labels.tolist() == [0, 0, 0, 1, -1]


def test_merged_cells_in_ods_are_named(read, capsys):
    index = pd.MultiIndex.from_arrays([list("xxy"), [1, 2, 3]], names=["label", "a"])
    pd.DataFrame({"b": [4, 6, 5]}, index).to_excel(file := io.BytesIO(), engine="odf")
    read(file.getvalue())
    assert "has merged cells" in capsys.readouterr().err


def test_a_hidden_sheet_is_read_only_by_name(read):
    def hide_another(book):
        sheet = book.create_sheet("old", 0)
        for row in ROWS[:4]:
            sheet.append(row)
        sheet.sheet_state, book.active = "hidden", 1

    assert len(read(workbook(ROWS, hide_another)).labels) == 4
    assert len(read(workbook(ROWS, hide_another), sheet="old").labels) == 3


def test_formulas_without_values_are_named(read):
    with pytest.raises(BadInput, match="formulas that were never calculated, as in cell B2"):
        read(workbook([["a", "b", "label"], [1, "=A2*2", "x"], [2, "=A3*2", "y"]]))


def test_written_text_stays_text(tmp_path):
    header, rows = ["id", "=p"], [["007", 0.25], ["=1+1", 1.0]]
    write_table(tmp_path / "a.xlsx", ".xlsx", header, iter(rows))
    cells = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active)
    assert [[cell.value for cell in row] for row in cells] == [header, *rows]
    assert [row[0].data_type for row in cells] + [cells[0][1].data_type] == ["s"] * 4
    write_table(tmp_path / "a.parquet", ".parquet", header, iter(rows))
    assert pl.read_parquet(tmp_path / "a.parquet").rows() == list(map(tuple, rows))
