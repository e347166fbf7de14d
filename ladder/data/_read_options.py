"""What the user can say about how to read a file. Each field is a flag of the same name."""

from dataclasses import dataclass

from ladder._errors import BadInput, whole_number


@dataclass(frozen=True)
class ReadOptions:
    """How to read a data file.

    Attributes:
        label_column: The column of classes. By default, the one named `label`.
        id_column: A column that is no feature, and is copied to the predictions.
        ignore_columns: Other columns to leave out.
        input_shape: The shape of one example, channels first: (C, T) or (C, H, W).
        unlabeled_value: The label that means "no label", in place of -1. A blank always does.
        decimal: The decimal mark of a text table, "." or ",". By default it is worked out.
        encoding: The encoding of a text table. By default it is worked out.
        sheet: The sheet of a workbook. By default, the only one that holds a table.
    """

    label_column: str | None = None
    id_column: str | None = None
    ignore_columns: tuple[str, ...] = ()
    input_shape: tuple[int, ...] | None = None
    unlabeled_value: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise BadInput(f"--decimal must be . or , and not {self.decimal!r}.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError:
                raise BadInput(
                    f"--encoding {self.encoding} is not known. Try utf-8, cp1252 or shift_jis."
                ) from None
        if self.input_shape is not None:
            if not 1 <= len(self.input_shape) <= 3:
                raise BadInput(
                    "--input-shape takes channels,steps for signals or channels,height,width for "
                    f"images, not {len(self.input_shape)} numbers."
                )
            for size in self.input_shape:
                whole_number("Each size in --input-shape", size, 1)
