"""Reads a report's text without a browser."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

_VOID = ("meta", "br")


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, dict(attrs))
        if tag in _VOID:
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


class Page:
    def __init__(self, path):
        self.path, self.source = path, path.read_text("utf-8")
        parser = _Parser()
        parser.feed(self.source)
        self._root = parser.tree.close()

    def all(self, selector):
        """The elements that a selector like "#fields .totals b" finds."""
        found = [self._root]
        for step in selector.split():
            found = [it for parent in found for it in parent.iter() if it is not parent and _matches(it, step)]
        return found

    def texts(self, selector):
        return [_text_of(it) for it in self.all(selector)]

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def links(self, selector):
        return [it.get("href") for it in self.all(f"{selector} a")]


def _matches(element, step):
    return step in (element.tag, f"#{element.get('id')}", *(f".{it}" for it in element.get("class", "").split()))


def _text_of(element):
    """With the template's own line breaks as single spaces."""
    lines = "".join(element.itertext()).split("\n")
    return lines[0] if len(lines) == 1 else " ".join(filter(None, (line.strip(" ") for line in lines)))
