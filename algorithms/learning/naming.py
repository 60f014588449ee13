"""Names each class by what marks it out, and draws its pen portrait."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from .profiles import NOTABLE, Profiles
from .wording import Term

AVERAGE = "near the average"
COMMON = 30
"""The percentage from which a class is called 'students', and below which it only has 'more students'."""
EXTREME = 1.5
"""The z-score from which a value is 'very high'."""
CANDIDATES = 7
CLEAR = 0.3
"""The clarity below which a variable stays out of a portrait that has enough others."""
AWKWARD = re.compile(r"(high|low|very|more|less|few|no|not|in|with|over|under|up|\d+)(er|est)?\b|.*[:,]", re.IGNORECASE)
"""Words that can't follow 'high' or 'low'."""


def _phrases(term: Term, mean: float, z: float) -> list[str]:
    """The true ways to say how a class differs on a variable, the strongest first."""
    if term.familiar:
        bare = z > 0 and term.percent and mean >= COMMON
        return [term.words] * bool(bare) + [f"{'more' if z > 0 else 'fewer'} {term.words}"]
    if AWKWARD.match(term.words) or (term.percent and len(term.words.split()) > 2):
        return [f"{term.words} {'above' if z > 0 else 'below'} average"]
    phrase = f"{'high' if z > 0 else 'low'} {'share of ' if term.percent else ''}{term.words}"
    return [f"very {phrase}"] * bool(abs(z) >= EXTREME) + [phrase]


def _marks(profiles: Profiles, label: int, parent: np.ndarray | None = None) -> list[int]:
    """The variables that mark a class out from all areas, those that describe it best first.

    What a class has says more than what it lacks, and a gap of a point or two says little however unusual it is.
    Given the z-scores of its `parent`, a subclass is described by where it goes further than that.
    """
    z, terms = np.nan_to_num(profiles.z[label]), profiles.terms
    strength = np.abs(z)
    if parent is not None:
        strength = 0.2 * strength + np.clip((z - np.nan_to_num(parent)) * np.sign(z), 0, strength)
    strength = np.arcsinh(strength)  # so that an extreme value doesn't outweigh clear words
    points = np.abs(np.nan_to_num(profiles.means[label] - profiles.overall))
    strength *= np.where([term.percent for term in terms], np.sqrt(np.minimum(points / 12, 1)), 1)
    strength *= np.where(z > 0, 1, 0.5) * [term.clarity for term in terms]
    return [i for i in np.argsort(-strength, kind="stable").tolist() if abs(z[i]) > NOTABLE]


def _nameable(profiles: Profiles, label: int, parent: np.ndarray | None = None) -> list[int]:
    marks = _marks(profiles, label, parent)
    return [i for i in marks if not profiles.terms[i].sensitive] or marks


def _one_of_each_topic(profiles: Profiles, marks: Sequence[int]) -> list[int]:
    first: dict[str, int] = {}
    for i in marks:
        first.setdefault(profiles.terms[i].topic, i)
    return list(first.values())


def _said(profiles: Profiles, label: int, i: int) -> list[str]:
    return _phrases(profiles.terms[i], profiles.means[label, i], profiles.z[label, i])


def _candidates(profiles: Profiles, label: int, parent: np.ndarray | None) -> Iterator[str]:
    """Names for a class, the best first: two marks on different topics, then any two, then three, then one."""
    marks = _nameable(profiles, label, parent)
    for chosen, count in ((_one_of_each_topic(profiles, marks), 2), (marks, 2), (marks, 3), (marks, 1)):
        phrases = list(dict.fromkeys(_said(profiles, label, i)[0] for i in chosen[:CANDIDATES])) or [AVERAGE]
        for places in sorted(itertools.combinations(range(len(phrases)), count), key=sum):
            yield _sentence_case("; ".join(phrases[place] for place in places))


def _sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def _parts(name: str) -> frozenset[str]:
    """What a name says, in whatever order."""
    return frozenset(name.casefold().split("; "))


def automatic_names(
    profiles: Profiles, kept: Mapping[int, str], parents: np.ndarray | None = None, taken: Collection[str] = ()
) -> list[str]:
    """A different name for each class, such as 'Social renters; terraced houses'.

    The classes in `kept` have their names already. For subclasses, `parents` holds the z-scores of each one's parent,
    and `taken` the names of the tiers above.
    """
    names, used = dict(kept), {_parts(name) for name in (*taken, *kept.values())}
    # The most distinctive classes choose first.
    for label in np.argsort(-np.square(np.nan_to_num(profiles.z)).sum(axis=1), kind="stable").tolist():
        if label not in names:
            options = list(_candidates(profiles, label, None if parents is None else parents[label]))
            names[label] = next((name for name in options if _parts(name) not in used), options[0])
            used.add(_parts(names[label]))
    for said, count in Counter(map(_parts, names.values())).items():
        if count > 1:  # with few variables, the words run out
            alike = [label for label, name in names.items() if _parts(name) == said]
            for label, note in zip(alike, _differences(profiles, alike)):
                names[label] += "" if label in kept else f" ({note})"
    return [names[label] for label in range(len(profiles.sizes))]


def _differences(profiles: Profiles, labels: list[int]) -> list[str]:
    """What tells some alike classes apart: their means on the variable where they differ most, or else a number."""
    gaps = np.ptp(np.nan_to_num(profiles.z[labels]), axis=0)
    i = int(np.argmax(gaps * [1e-6 if term.sensitive else 1 for term in profiles.terms]))
    words = profiles.terms[i].words if len(profiles.terms) > 1 else "mean"
    notes = [f"{words} {amount(profiles.terms[i], profiles.means[label, i])}" for label in labels]
    return notes if len(set(notes)) == len(notes) else [f"type {number + 1}" for number in range(len(notes))]


def still_true(name: str, profiles: Profiles, label: int) -> bool:
    """Whether every phrase of an automatic name could be said of this class."""
    phrases = [phrase for i in _nameable(profiles, label) for phrase in _said(profiles, label, i)] or [AVERAGE]
    return _parts(name) <= {phrase.casefold() for phrase in phrases}


def was_automatic(name: str, profiles: Profiles, label: int) -> bool:
    """Whether a name from a model file of format 1, which doesn't say, was automatic.

    Those read 'High x, low y', in the words of two variables, or of one if no other marked the class.
    """
    parts = re.split(r"^(?:High|Low) |, (?:high|low) ", name)
    if parts[0] or len(parts) == 1:
        return name == _sentence_case(AVERAGE)
    headers = [f"{field} {title}".casefold() for field, title in zip(profiles.fields, profiles.titles)]
    quoted = all(
        any(all(word in header for word in re.findall(r"[^\W_]+", part.casefold())) for header in headers)
        for part in parts[1:]
    )
    return quoted and (len(parts) > 2 or len(_marks(profiles, label)) < 2)


def amount(term: Term, value: float) -> str:
    """A value for a sentence: whole percentages where they are large enough, and otherwise three figures."""
    if term.percent:
        return f"{value:.{0 if abs(value) >= 9.95 else 1}f}%"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _joined(items: Sequence[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)


def _sentences(profiles: Profiles, label: int, marks: Sequence[int]) -> Iterator[str]:
    """Sentences that set a class's means on some variables against those of all areas."""
    groups: dict[str, list[str]] = {}
    for i in marks:
        term, above = profiles.terms[i], profiles.z[label, i] > 0
        if term.familiar:
            opening, words = f"It has {'more' if above else 'fewer'}", term.words
        else:
            opening = f"It is {'above' if above else 'below'} average for"
            words = f"‘{term.words}’" if term.percent or AWKWARD.match(term.words) else term.words
        own = f"{amount(term, profiles.means[label, i])} {term.unit}".strip()
        groups.setdefault(opening, []).append(f"{words} ({own} against {amount(term, profiles.overall[i])})")
    return (f"{opening} {_joined(items)}." for opening, items in groups.items())


def _varied(profiles: Profiles, marks: Sequence[int], count: int) -> list[int]:
    """The first `count` marks, taking one from each topic before a second from any."""
    return list(dict.fromkeys([*_one_of_each_topic(profiles, marks), *marks]))[:count]


def portrait(profiles: Profiles, label: int, parent: np.ndarray | None = None) -> str:
    """A few sentences on how a class differs from all areas together, with the figures."""
    if not profiles.sizes[label]:
        return "No area of this layer is in this class."
    marks, terms, z = _marks(profiles, label, parent), profiles.terms, profiles.z[label]
    if len(clear := [i for i in marks if terms[i].clarity >= CLEAR]) >= 4:
        marks = clear
    plain = [i for i in marks if not terms[i].sensitive]
    high = _varied(profiles, [i for i in plain if z[i] > 0], 4)
    low = _varied(profiles, [i for i in plain if z[i] < 0], 2)
    origins = [i for i in marks if terms[i].sensitive and (abs(z[i]) > 2 * NOTABLE or not plain)][:2]
    sentences = list(_sentences(profiles, label, high + low))
    for text in _sentences(profiles, label, origins):
        sentences.append(text.replace("It has", "It also has").replace("It is", "It is also") if plain else text)
    text = " ".join(sentences) or "It is close to the average on every variable."
    return re.sub(r"( against [^ )]+)", r"\1 overall", text.replace("It", "This class", 1), count=1)
