"""The inside of an .xlsx file."""

import posixpath
import zipfile


def sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    """The member that holds a sheet's cells. Its number is not the sheet's place."""
    from lxml import etree

    book = etree.XML(archive.read("xl/workbook.xml"))
    keys = book.xpath("//*[local-name()='sheet'][@name=$name]/@*[local-name()='id']", name=name)
    links = etree.XML(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target") for link in links}
    return posixpath.join("xl", targets["".join(keys)]).lstrip("/")


def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def cell_name(row: int, column: int) -> str:
    """Both count from 1."""
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column)}{row}"
