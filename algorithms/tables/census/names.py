"""Short field names for long census headers.

A name depends only on the headers, so that next year's tables get the same ones. Where a header must be cut, the
words that tell it from the table's other headers are those that stay.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ..fieldlists import slug
from .headers import Header

LONGEST = 32
FILLER = re.compile("an?|and|are|at|but|by|for|from|has|in|is|of|on|or|still|the|their|to|who|with")
VAGUE = re.compile("type|number|level|method|highest|general|status|indicator|national|classification|main|c20\\d\\d")
QUALIFIERS = ("multi", "population", "household")
"""Words that say little of a topic without the next one."""
DECISIVE = re.compile(r"\d.*|no|not|non|never|cannot|less|more|plus|other|very")
REMARK = re.compile(r"^\d+\. |^(L\d+(\.\d)?(, | and | ))+| ?\(.*?\)|,? (for example|including|such as)\b.*")
"""What a header can lose first: its place in a list, remarks in brackets, and examples."""
PLAIN_NAME = re.compile(r"\w{1,40}")


def _words(text: str) -> list[str]:
    """The words that carry meaning."""
    words = slug(text, 1000).split("_")
    return [word for word in words if not FILLER.fullmatch(word)] or words


def _topic(text: str) -> str:
    """A word or two for a table's topic."""
    if initials := re.search(r"\(([A-Z][A-Z-]{2,})\)", text):
        return slug(initials[1].replace("-", ""))
    first, *rest = [word for word in _words(text) if not VAGUE.fullmatch(word)] or _words(text)
    paired = first in QUALIFIERS or (f"{first} of " in text.lower() and rest[:1] != ["household"])
    return "_".join([first, *rest[:paired]])


def _brief(text: str, uses: Counter[str], topic: Sequence[str]) -> str:
    """A category in few letters. `uses` counts the table's headers that have each word."""
    text = REMARK.sub("", text) if slug(REMARK.sub("", text)) and len(slug(text, 1000)) > 20 else text
    if len(whole := slug(text, 1000)) <= LONGEST:
        return whole
    words = list(dict.fromkeys(_words(text)))
    kept: list[str] = []
    for word in sorted(words, key=lambda w: (not DECISIVE.fullmatch(w), w in topic, w not in words[:2], uses[w] > 1)):
        if kept and len("_".join([*kept, word])) > LONGEST:
            break
        kept.append(word)
    return "_".join(word for word in words if word in kept)


def _without_whole_topics(header: Header) -> Header:
    """Of a table by sex and by age, the header for all persons aged 0 to 4 need give only the age."""
    kept = [topic for topic in header.name.split("; ") if Header(topic).scope is None]
    return Header("; ".join(kept)) if kept and ": " in kept[0] and not kept[0].startswith("measures") else header


def short_names(headers: Sequence[Header]) -> list[str]:
    """A name for each of one table's headers. Where two categories are called alike, their parents are named too."""
    headers = [_without_whole_topics(header) for header in headers]
    uses = Counter(word for header in headers for word in set(_words(header.path[-1])))
    paths = {header.path for header in headers}

    def name(header: Header, depth: int) -> str:
        if PLAIN_NAME.fullmatch(header.name):
            return header.name
        topic, steps = ([header.path[0]], header.path[1:]) if len(header.path) > 1 else ([], header.path)
        topic_words = [word for each in topic for word in _words(each)]
        briefs = [_brief(step, uses, topic_words) for step in steps[-depth:]]
        briefs += ["all"] * ((*header.path, header.path[-1]) in paths)  # a parent with a child of its own name
        return "_".join(filter(None, dict.fromkeys([*map(_topic, topic), *briefs]))) or "value"

    depths = [1] * len(headers)
    for _ in range(max((len(header.path) for header in headers), default=0)):
        names = [name(header, depth) for header, depth in zip(headers, depths)]
        counts = Counter(names)
        depths = [depth + (counts[each] > 1) for each, depth in zip(names, depths)]
    return [name(header, depth) for header, depth in zip(headers, depths)]


def total_name(header: Header, table: str) -> str:
    """The name of the field that keeps a total. It starts with total_, so that it isn't taken for a variable."""
    if header.scope and not header.us_table:
        return f"total_{_topic(header.scope[-1])}"
    name = header.name if PLAIN_NAME.fullmatch(header.name) else slug(header.title)
    name = slug(table) if name.lower() in ("total", "sum") else name
    return name if name.lower().startswith("total") else f"total_{name}"
