"""Turns a variable's header, or its bare field name, into words for names and pen portraits."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from .vocabulary import ABBREVIATIONS, CATEGORIES, HEADING, INTEREST, MEASURE, NUMBER_WORDS, SENSITIVE, VAGUE

PERCENT = re.compile(r"%|(?<![a-z])(pct|perc|per ?cent(age)?)(?![a-z])", re.IGNORECASE)
FILLER = re.compile(r"estimate|value|total|all (categories|usual residents|households|persons).*|", re.IGNORECASE)
NUMBERING = re.compile(r"^(\d+\. |(L\d+([. ]\d\b)?(,| and)? )+)", re.IGNORECASE)
DANGLING = re.compile(r"( (and|or|of|in|a|the|to|from|with|but))+$")
UNIT = re.compile(
    r"(persons|people) per (square \w+|sq\.? ?\w+|hectare|km2|km²|acre)|"
    r"\b(dollars|pounds|euros|years|minutes|km|metres|hectares)(?=\))|(?<=\()[^() ]*[$£€/²³][^() ]*(?=\))",
    re.IGNORECASE,
)
LONG = 48
"""The number of characters beyond which a header makes a poor name."""


@dataclass(frozen=True)
class Term:
    """The words for a variable.

    `words` is a plural noun such as 'social renters' if the variable is `familiar`, and otherwise its own header,
    tidied. A name takes no two variables of one `topic`. `clarity`, from 0 to 1, is how well the words suit a name.
    `unit` is that of a variable which isn't a percentage, if its header gives one.
    """

    words: str
    topic: str
    familiar: bool
    percent: bool
    sensitive: bool
    clarity: float
    unit: str = ""


def _spaced(text: str) -> str:
    """Underscores and hyphens as spaces. A minus sign stays."""
    return " ".join(re.sub(r"_|(?<=\w)-", " ", text.replace("’", "'")).split())


def _fits(pattern: str, text: str) -> re.Match[str] | None:
    return _compiled(pattern).fullmatch(_spaced(text))


def _holds(pattern: str, text: str) -> bool:
    return bool(_compiled(pattern).search(_spaced(text)))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def tidy_header(title: str) -> str:
    """A header for a table in a report, without the marks that statistics offices add for their own programs."""
    return re.sub(r"; measures: Value$|^Estimate!!(Total:?!!)?", "", title).replace(":!!", ": ").replace("!!", ": ")


def _is_bare(title: str) -> bool:
    """Whether a variable has only a field name, such as pct_college."""
    return " " not in title.strip() and "!!" not in title


def _bare_words(name: str) -> str:
    """A field name's words, less any table's title and numbering that stand before a familiar category."""
    words = _spaced(PERCENT.sub("", re.sub(r"^r\d+_|^[Pp]ct(?=[A-Z0-9])", "", name))).split() or [name]
    titled = [cut for cut in (2, 1) if _fits(HEADING, " ".join(words[:cut]))]
    for cut in (0, *titled):
        rest = " ".join(words[cut:])
        for text in (rest, NUMBERING.sub("", rest), re.sub(r"^\d ", "", rest)) if cut else [rest]:
            if _category([text]):
                return text
    return DANGLING.sub("", " ".join(words)) if re.search(r"[^\d ]", "".join(words)) else name


def _levels(title: str) -> list[str]:
    """A header's parts, from its table down to its category, without asides, numbering or filler."""
    if _is_bare(title):
        return [_bare_words(title)]
    text = re.sub(r";? ?measures: \w+|\s*\([^()]*\)| in the past 12 months", "", title)
    text = re.sub(r"(?i)^(%|pct|per ?cent(age)?)( of)? |,? ?%$", "", text).replace(";", ",")
    parts = [NUMBERING.sub("", part.strip(" :-")) for part in re.split(r"!!|: ", text)]
    parts = [part for part in parts if not FILLER.fullmatch(part) and not PERCENT.fullmatch(part)]
    return list(dict.fromkeys(parts)) or [title.replace(";", ",")]


def _category(levels: Sequence[str]) -> tuple[str, str] | None:
    """The topic and the noun of a familiar category."""
    while len(levels) > 1 and _fits(HEADING, levels[0]):
        levels = levels[1:]
    text = _spaced(": ".join(levels))
    for topic, nouns in CATEGORIES.items():
        for pattern, noun in nouns.items():
            if found := _compiled(pattern).fullmatch(text):
                words = re.sub(r"^\d(?=-)", lambda digit: NUMBER_WORDS.get(digit[0], digit[0]), found.expand(noun))
                return topic, _proper(words) if topic == "origins" else words.lower()
    # In 'Owned: Owns outright' the last part says it all, since the part before is only a wider class of its topic.
    if len(levels) > 1 and (wider := _category(levels[:-1])) and (last := _category(levels[-1:])):
        return last if last[0] == wider[0] else None
    return None


def _proper(noun: str) -> str:
    return noun[0].upper() + noun[1:] if noun.endswith("residents") else noun


def _own_words(levels: Sequence[str], *, keep_case: bool) -> str:
    """A header as it would stand in a sentence. A table's title stays, since 'Other' or 'Under 2km' needs it."""
    plain = [part[1:].islower() or (part.isupper() and " " in part) for part in levels]
    return ": ".join(part.lower() if lower and not keep_case else part for part, lower in zip(levels, plain))


def _clarity(words: str, category: str, measure: bool) -> float:
    """How well an unfamiliar header suits a name: a measure or a few plain words do, and a long header doesn't."""
    if _holds(VAGUE, category):
        return 0.1
    if len(words) > LONG:
        return 0.3 if measure else 0.15
    return 0.8 if measure else 0.6 if len(words.split()) <= 3 and not re.search(r"[\d:]", words) else 0.35


def _term(field: str, title: str, column: np.ndarray, short: dict[str, str], in_percent: bool) -> Term:
    levels = _levels(title)
    measure = _holds(MEASURE, levels[-1]) and not _category(levels)
    category = None if measure else _category([short.get(level.lower(), level) for level in levels])
    sensitive = _holds(SENSITIVE, f"{re.sub('(?<=[a-z])(?=[A-Z])', ' ', field)} | {title}")
    # A census category between 0 and 100 is a percentage, unless it is all whole numbers, as a count is.
    known = column[~np.isnan(column)]
    shaped = len(known) > 0 and known.min() >= 0 and 1 < known.max() <= 100.5 and bool((known % 1).any())
    percent = bool(in_percent or (shaped and not measure and (category or len(levels) > 1)))
    if category:
        topic, noun = category
        return Term(noun, topic, True, percent, sensitive or topic == "origins", INTEREST.get(topic, 0.8))
    unit = next((found[0].lower() for found in UNIT.finditer(title) if not percent), "")
    words = _own_words(levels, keep_case=sensitive or _is_bare(title))
    words = "population density" if unit.startswith(("persons", "people")) else words
    topic = levels[0].lower() if len(levels) > 1 else words
    return Term(words, topic, False, percent, sensitive, _clarity(words, levels[-1], measure), unit)


def terms_for(fields: Sequence[str], titles: Sequence[str], values: np.ndarray) -> list[Term]:
    """The words for each variable. `values` has a column for each, from which percentages are recognised."""
    sample = values[:: len(values) // 2000 + 1]
    short: dict[str, str] = {}
    for pattern, meanings in ABBREVIATIONS.items():
        if any(_holds(pattern, title) for title in titles):
            short |= meanings
    marked = np.array([bool(PERCENT.search(f"{f} {t}") or f.startswith("Pct")) for f, t in zip(fields, titles)], bool)
    marked &= (sample[:, marked] > 1).any()  # or they are fractions, whatever their names say
    return [_term(fields[i], titles[i], sample[:, i], short, bool(marked[i])) for i in range(len(fields))]
