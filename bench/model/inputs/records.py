"""records.py json|yaml|xml|html COUNT: prints a parts catalogue that uses the common features of the format."""

import json
import random
import sys

WORDS = "bolt washer spring hinge steel brass left right größe café 部品 outer inner sealed long short flat".split()
rng = random.Random(1)


def text(longest: int) -> str:
    return " ".join(rng.choices(WORDS, k=rng.randint(1, longest)))


def some(*pieces: str) -> str:
    """The first piece, and each later one less and less often."""
    return "".join(piece for rank, piece in enumerate(pieces) if rng.random() < 2 / (rank + 2))


def as_json(n: int) -> str:
    part = {
        "id": n, "name": text(3), "price": round(rng.uniform(0, 500), 2), "stocked": rng.random() < 0.8,
        "tags": text(5).split(), "note": f'{text(20)}\n\t"{text(2)}"' if n % 5 == 0 else None,
        "sizes": [{"mm": rng.randrange(900), "slack": -rng.random() / 1e6} for _ in range(rng.randrange(4))],
    }
    return ("," if n else "") + json.dumps(part, ensure_ascii=n % 4 == 0, indent=2 if n % 2 else None)


def as_yaml(n: int) -> str:
    return some(
        f"  - id: {n}\n    name: {text(3)}\n",
        f"    tags: [{', '.join(text(5).split())}]  # {text(3)}\n",
        f"    sizes:\n      - {{mm: {n * 7 % 900}, slack: 0.5}}\n      - mm: 12\n        slack: ~\n",
        f'    label: "{text(4)}\\t\\u00e9\\n"\n',
        f"    note: |\n      {text(12)}\n\n      {text(12)}\n",
        "    maker: *maker\n",
        f"    quote: 'it''s {text(30)}'\n",
        f"    summary: >-\n      {text(12)}\n      {text(12)}\n",
        f"    code: !!str {n}\n",
        f"    ? [{n}, 2]\n    : !local pair\n",
    )


def as_xml(n: int) -> str:
    return some(
        f'<part id="p{n}" s:price="{rng.randrange(500)}">\n  <name>{text(3)}</name>\n',
        f"  <size mm='{rng.randrange(900)}' unit=\"a &amp; b\"/>\n",
        f'  <note xml:lang="en">{text(20)} <b>{text(2)}</b> &lt; &#233; &#x20AC;</note>\n',
        "  <s:maker>&maker;</s:maker>\n",
        f"  <!-- {text(6)} -->\n",
        f"  <code><![CDATA[a < b && {text(3)}]]></code>\n",
        f"  <?print page {n}?>\n",
    ) + "</part>\n"


def as_html(n: int) -> str:
    return some(
        f'<h2 id="p{n}">{text(3)}</h2>\n<p class=part>{text(40)} <a href="/part?id={n}&amp;v=1">{text(2)}</a>\n',
        f"<ul><li>{text(4)}<li><b>{text(2)}</b> &copy; <i>{text(3)}</i></ul>\n",
        f'<table border=1><tr><th>{text(1)}<th>mm<tr><td align="right">{n}</td><td>{text(2)}</td></tr></table>\n',
        f'<div style="color: red"><img src="{n}.png" alt="{text(2)}" width=40><br><span>{text(9)}</span></div>\n',
        f'<form action="/buy"><label for=q{n}>{text(1)}</label><input id=q{n}><select><option>1</select></form>\n',
        f"<pre>\n  {text(5)}\n</pre><!-- {text(3)} --><dl><dt>{text(1)}<dd>{text(8)}</dl>\n",
        f'<center><font size=2 color="#008000"><b><i>{text(4)}</b></i></font></center>\n',
        f"<script>if (a < {n}) show('<p>');</script><blockquote>{text(9)}</p></blockquote>\n",
    )


XML_HEAD = """<?xml version="1.0"?>
<!DOCTYPE parts [
<!ELEMENT parts (part*)> <!ELEMENT part (name, size?, note?, s:maker?, code?)> <!ELEMENT size EMPTY>
<!ELEMENT name (#PCDATA)> <!ELEMENT note (#PCDATA | b)*> <!ENTITY maker "Smith &#38;#38; Sons">
<!ATTLIST part id ID #REQUIRED s:price CDATA #IMPLIED state (new | used) "new">
]>
<parts xmlns:s="urn:shop">
"""
HTML_HEAD = '<!DOCTYPE html>\n<html><head><meta charset="utf-8"><title>Parts</title><style>p { margin: 0 }</style><body>\n'
FORMATS = {
    "json": ("[", as_json, "]"),
    "yaml": ("%YAML 1.1\n---\nmaker: &maker {name: Smith, since: 1901}\nparts:\n", as_yaml, "..."),
    "xml": (XML_HEAD, as_xml, "</parts>"),
    "html": (HTML_HEAD, as_html, "</body></html>"),
}

head, record, tail = FORMATS[sys.argv[1]]
sys.stdout.buffer.write((head + "".join(map(record, range(int(sys.argv[2])))) + tail + "\n").encode())
