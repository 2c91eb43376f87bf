"""Reads an export with code that PiDesk does not share, and prints what it holds as JSON."""

import csv
import hashlib
import json
import sys
import zipfile
from html.parser import HTMLParser
from pathlib import Path

from markdown_it import MarkdownIt


class Page(HTMLParser):
    """The elements of a page, its headings, and the text that a reader sees."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.elements: list[dict[str, str | None]] = []
        self.headings: list[str] = []
        self.text = ""
        self.style = ""
        self.open: list[str] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append({"tag": tag, **dict(attrs)})
        if tag not in ("meta", "img", "br", "hr"):
            self.open.append(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag not in ("br", "hr") and self.open.pop() != tag:
            sys.exit(f"</{tag}> closes another element")

    def handle_data(self, data: str) -> None:
        if "style" in self.open:
            self.style += data
            return
        self.text += data
        if self.open[-1:] == ["h2"] and "blockquote" not in self.open:
            self.headings.append(data)


def page(html: str) -> object:
    read = Page(html)
    if read.open:
        sys.exit(f"never closed: {read.open}")
    return {"elements": read.elements, "headings": read.headings, "text": read.text, "style": read.style}


def sheet(path: Path) -> object:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, strict=True))


def bundle(path: Path) -> object:
    with zipfile.ZipFile(path) as archive:
        archive.extractall(path.with_suffix(""))
        return {name: hashlib.sha256(archive.read(name)).hexdigest() for name in archive.namelist()}


def read(path: Path) -> object:
    match path.suffix:
        case ".html":
            return page(path.read_text())
        case ".md":
            return page(MarkdownIt("commonmark").enable("table").render(path.read_text()))
        case ".csv":
            return sheet(path)
        case ".zip":
            return bundle(path)
        case _:
            with path.open("rb") as file:
                return [json.loads(line) for line in file]


if __name__ == "__main__":
    print(json.dumps(read(Path(sys.argv[1]))))
