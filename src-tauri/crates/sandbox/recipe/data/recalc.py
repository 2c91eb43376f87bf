#!/opt/pidesk/venv/bin/python
"""usage: recalc FILE.xlsx

Stores the result of each formula in a workbook, as a spreadsheet program does when it saves.
LibreOffice computes them on a copy, so the file keeps its own charts and styles.
"""

import posixpath
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.dom.minidom import Document, Element, parseString
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMED_ERRORS = 20
# In a file, a function newer than Excel 2007 needs a prefix, which openpyxl does not add. Quoted text is skipped.
NEWER_FUNCTION = re.compile(
    r"(\"[^\"]*\"|'[^']*')|(?<![\w.])(?!ERROR\.|ISO\.|ECMA\.|NETWORKDAYS\.|WORKDAY\.)"
    r"([A-Z]+(?:\.[A-Z0-9]+)+|CONCAT|DAYS|IFNA|IFS|ISOWEEKNUM|MAXIFS|MINIFS|NUMBERVALUE|SWITCH|TEXTJOIN|XOR)\("
)
UNKNOWN = "#NAME? is a function that cannot be computed here, such as XLOOKUP, FILTER or UNIQUE: use INDEX and MATCH."

Sheets = dict[str, tuple[str, Document]]


def elements(parent: Document | Element, name: str) -> list[Element]:
    return list(parent.getElementsByTagNameNS(MAIN, name))


def text_of(parent: Element, name: str) -> str:
    return "".join(node.nodeValue or "" for found in elements(parent, name) for node in found.childNodes)


def read_sheets(book: ZipFile) -> Sheets:
    """Each sheet's part and content, by its name."""
    links = parseString(book.read("xl/_rels/workbook.xml.rels")).getElementsByTagName("Relationship")
    targets = {link.getAttribute("Id"): link.getAttribute("Target") for link in links}
    sheets: Sheets = {}
    for sheet in elements(parseString(book.read("xl/workbook.xml")), "sheet"):
        part = posixpath.join("xl", targets[sheet.getAttributeNS(RELATIONS, "id")]).lstrip("/")
        sheets[sheet.getAttribute("name")] = (part, parseString(book.read(part)))
    return sheets


def place(address: str) -> tuple[tuple[int, str], int]:
    letters, row = re.findall(r"[A-Z]+|\d+", address)
    return (len(letters), letters), int(row)


def computed_cells(sheet: Document) -> Iterator[Element]:
    """Those with a formula, and those that an array formula fills."""
    arrays = [it.getAttribute("ref") for it in elements(sheet, "f") if it.getAttribute("t") == "array"]
    corners = [[place(corner) for corner in area.split(":")] for area in arrays if ":" in area]
    for cell in elements(sheet, "c"):
        column, row = place(cell.getAttribute("r"))
        is_filled = any(a[0] <= column <= b[0] and a[1] <= row <= b[1] for a, b in corners)
        if is_filled or elements(cell, "f"):
            yield cell


def write(source: Path, sheets: Sheets, destination: Path) -> None:
    changed = {part: content.toxml("utf-8") for part, content in sheets.values()}
    with ZipFile(source) as old, ZipFile(destination, "w", ZIP_DEFLATED) as new:
        # With this flag, a reader takes results that are all 0 for placeholders.
        changed["xl/workbook.xml"] = old.read("xl/workbook.xml").replace(b' fullCalcOnLoad="1"', b"")
        for name in old.namelist():
            new.writestr(name, changed.get(name) or old.read(name))


def compute(file: Path) -> dict[tuple[str, str], tuple[str, str]]:
    """Each cell's type and value, by sheet and address."""
    folder = file.parent / "computed"
    office = ["soffice", "-env:UserInstallation=file:///tmp/office", "--headless", "--convert-to", "xlsx"]
    subprocess.run([*office, "--outdir", folder, file], capture_output=True, check=True)
    with ZipFile(folder / file.name) as book:
        has_strings = "xl/sharedStrings.xml" in book.namelist()
        listed = elements(parseString(book.read("xl/sharedStrings.xml")), "si") if has_strings else []
        results = {}
        for name, (_, sheet) in read_sheets(book).items():
            for cell in elements(sheet, "c"):
                kind, value = cell.getAttribute("t") or "n", text_of(cell, "v")
                result = ("str", text_of(listed[int(value)], "t")) if kind == "s" else (kind, value)
                results[name, cell.getAttribute("r")] = result
        return results


def recalculate(file: Path, scratch: Path) -> tuple[int, list[str]]:
    """Returns the number of results, and the errors among them."""
    with ZipFile(file) as book:
        sheets = read_sheets(book)
    cells = [(name, sheet, cell) for name, (_, sheet) in sheets.items() for cell in computed_cells(sheet)]
    # LibreOffice would trust a stored result, such as the 0 that XlsxWriter gives every formula.
    for _, sheet, cell in cells:
        for stored in elements(cell, "v"):
            cell.removeChild(stored)
        for formula in elements(cell, "f"):
            if formula.firstChild:
                text = NEWER_FUNCTION.sub(lambda it: it[1] or f"_xlfn.{it[0]}", text_of(cell, "f"))
                formula.replaceChild(sheet.createTextNode(text), formula.firstChild)
    write(file, sheets, scratch / "blank.xlsx")
    results, errors = compute(scratch / "blank.xlsx"), []
    for name, sheet, cell in cells:
        kind, value = results.get((name, cell.getAttribute("r")), ("str", ""))
        stored = sheet.createElementNS(MAIN, cell.tagName.removesuffix("c") + "v")
        stored.appendChild(sheet.createTextNode(value))
        cell.appendChild(stored)
        cell.setAttribute("t", kind)
        if kind == "e":
            errors.append(f"{name}!{cell.getAttribute('r')} is {value}")
    write(file, sheets, scratch / "done.xlsx")
    shutil.copyfile(scratch / "done.xlsx", file)
    return len(cells), errors


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    try:
        with tempfile.TemporaryDirectory() as scratch:
            count, errors = recalculate(Path(sys.argv[1]), Path(scratch))
    except (OSError, KeyError, ValueError, BadZipFile, subprocess.CalledProcessError) as error:
        print(f"recalc: {sys.argv[1]} could not be computed: {error}", file=sys.stderr)
        return 1
    print(f"Stored the results of {count} formulas. Errors: {len(errors)}.", *errors[:NAMED_ERRORS], sep="\n")
    if any(error.endswith("#NAME?") for error in errors):
        print(UNKNOWN)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
