"""What the words of a column's header say about it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

ACS_NAME = re.compile(r"([A-Z]{1,2}\d{2,6}[A-Z]{0,3}(?:_C\d\d)?)_\d{3,4}(P?[EM]A?|NA?)")
"""A variable of the US Census Bureau: its table, and whether it is an estimate, a percentage or a margin."""
FIRST_LINE = re.compile(r"[BCPH]\d+[A-Z]{0,3}_0+1[EN]?")
"""By the Bureau's convention, the first line of a detailed table is its total."""
US_AMOUNTS = re.compile(
    r"B(01002|06011|07011|08121|19(01[39]|049|08\d|11[39]|12[156]|202|215|301|326)|20(00[24]|01[78])|"
    r"25(01[08]|03[1579]|05[789]|064|07[1678]|088|10[579]|11[139]))[A-I]?"
)
"""The Bureau's common tables of medians and means, which its API sends with no words to show it."""
US_POPULATION = "B01003"
EVERYONE = "categories|usual|people|persons|households?|residents|dwellings|families|ages|tenures|types|groups|sexes"
ABS_TOTAL = "(p )?tot(al)? tot(al)?|p tot|tot p( p)?"
TABLE_TOTAL = re.compile(rf"(grand )?total|every(one|body)|both sexes|all|all ({EVERYONE})\b.*|{ABS_TOTAL}")
TOTAL_WORD = re.compile(r"\b(tot|totals?|totaa?le?|totaux|gesamt|insgesamt|ensemble|poptot|totpop)\b")
POPULATION = re.compile(r"([pc]\d\d )?(pop|population|persons|people|residents)( \d{4})?")
OTHER_BASE = re.compile(r"([pc]\d\d )?(households|dwellings|men|log)( \d{4})?")
PEOPLE = re.compile(r"\b(pop|poptot|totpop|population|persons|people|residents|tot p p)\b")
COUNTED = {
    "people": r"^(pop|population|people|persons|residents|children|adults|(fe)?males?|aged?)\b",
    "households": r"^hhs?\b|(?<!\bin )\bhouseholds\b",
    "dwellings": r"\bdwellings\b",
    "families": r"^families\b",
}
"""How a count's header says what it counts."""
MEASURE = re.compile(
    r"%|\b(median\w*|med(\d\d)?|mean|average|avg|dens\w+|rates?|ratio|percent\w*|perc|pct|per|index|score|rank|"
    r"(dec|quint|quart)ile|share|proportion|aggregate|gini|hectares?|ha|km2|sq ?km|superf\w*|moyenne?|médiane?|taux|"
    r"pc|pct\w+|\w+pct|prop|percap\w*|popdens\w*|(med|avg|mean)(age|inc|hh|rent|val|price|home|hous|fam)\w*)\b"
)
BANDED = re.compile(r"\d+ percent\b|as a percent\w* of|(occupants|persons) per (bed)?room")
"""Words by which a table sorts homes into bands, and which don't make their counts rates."""
UNITS = "km|mm|mins?|minutes|metres|meters|miles|gbp|usd|eur|pw|pcm"
AMOUNT = re.compile(
    r"\b(income|hh ?inc|mhi|price|rent|value|cost|earnings|wage|salary|age|expectancy|imd|area|size|dist(ance)?|"
    r"(travel|commute|journey) time|altitude|elev(ation)?|height|temperature|rainfall|(year|yr) built)"
    rf"( ({UNITS}|k|m|ft|years|yrs|(19|20)\d\d))*$|^\D* ({UNITS})$"
)
"""The end of a header that names a quantity, perhaps with its unit or its year."""
GROUP = re.compile(
    r"\b(by|for|no|low|middle|high|working|school|pension|retirement|old|young|unknown|social|private|council) "
)
"""Turns an amount into a group of people, as in low_income."""
MARGIN = re.compile(
    r"\b(margins? of error|annotation of|standard errors?|confidence|\w*moe|conf|ci (low|up|high)\w*)\b| se$"
)
CODE = re.compile(
    r"\b(codes?|cd|id|fid|objectid|geoid\w*|fips|mnemonic|zip|postcode|statefp\w*|countyfp\w*|tractce\w*|ucgid)"
    r"( \d+)?$|^code (insee|commune|iris|postal)|\d\dcd$|^(state|block group|place|reg|dep|com|"
    r"arr|iris|triris|codgeo|epci|uu\d+|grd quart|(modif|lab|typ) iris|"
    r"(ward|zone|district|borough|region|county|tract|[lm]?soa|oa|cluster|class)( (no|nr|num|number))?|"
    r"lat(itude)?|lon(g|gitude)?|easting|northing|shape \w+)$"
)
DATE = re.compile(
    r"((census|survey|data|reference) )?(date|year|yr|vintage|time|period|time period|ann[ée]e|jahr)( code| name)?"
)
ROW_NUMBER = re.compile(r"(ogc )?fid|object ?id( \d+)?|[og]id|cartodb id|index|unnamed \d+|row( ?(id|num\w*|no))?")


def words(text: str) -> str:
    """Text as lower-case words parted by single spaces, however they were joined."""
    return " ".join(re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID\b)", " ", text).lower()))


@dataclass(frozen=True)
class Header:
    """A column's `name`, by which the user refers to it, and its `label`, if a second header row gives one."""

    name: str
    label: str = ""

    @cached_property
    def path(self) -> tuple[str, ...]:
        """The header from its topic down to its category, such as Tenure, Owned, Owns outright."""
        text = re.sub(r";\s*measures: value", "", self.label or self.name, flags=re.IGNORECASE)
        steps = (step.strip(": -") for step in re.split("!!|: |; ", text))
        return tuple(step for step in steps if step and step != "Estimate") or (self.name,)

    @cached_property
    def title(self) -> str:
        """The header for a reader."""
        path = self.path[1:] if self.us_table and self.path[0] == "Total" and len(self.path) > 1 else self.path
        return ": ".join(path)

    @cached_property
    def us_table(self) -> str:
        """The US Census Bureau's table that the column comes from, if any."""
        return found[1] if (found := ACS_NAME.fullmatch(self.name)) else ""

    @cached_property
    def _words(self) -> list[str]:
        return [words(step) for step in self.path]

    @cached_property
    def scope(self) -> tuple[str, ...] | None:
        """If the header says that this is the total of a whole topic, the start that the topic's headers share."""
        if self.us_table:  # every line is the total of the lines beneath it
            return self.path if self.label else () if FIRST_LINE.fullmatch(self.name) else None
        steps = [place for place, step in enumerate(self._words) if TABLE_TOTAL.fullmatch(step)]
        # In "Sex: All persons; Age: 0 to 4", only the first of two topics is a total.
        topics = [part for part in (self.label or self.name).split("; ") if not part.lower().startswith("measures")]
        whole = all(any(TABLE_TOTAL.fullmatch(words(step)) for step in part.split(": ")) for part in topics)
        # "Lone parent: All aged 65 and over" and "Total: Male" are categories.
        last = steps and (steps[-1] == len(self.path) - 1 or self._words[steps[-1]] == "all categories")
        return self.path[: steps[0]] if last and whole else None

    @cached_property
    def is_total(self) -> bool:
        """Whether the header calls the column a total, or is a word such as "population"."""
        if (self.scope is not None and not self.us_table) or self.us_table == US_POPULATION:
            return True
        if len(self.path) > 1 and not self.us_table:
            return bool(re.match(r"total\b", self._words[-1]))
        texts = (self._words[-1], words(self.name))
        return any(
            TOTAL_WORD.search(text) or POPULATION.fullmatch(text) or OTHER_BASE.fullmatch(text) for text in texts
        )

    @property
    def unit(self) -> str:
        """What a plain total such as total_households says that it counts, if it says."""
        if len(self.path) > 1 or not self.is_total:
            return ""
        found = re.search(r"\b(households|dwellings|families)\b", self._words[0])
        return found[0] if found else "people" if self.counts_people else ""

    def differs_from(self, total: Header) -> bool:
        """Whether this says that it counts something else than a total does, or in another year."""
        own, theirs = (set(re.findall(r"\b(?:19|20)\d\d\b", words(each.name))) for each in (self, total))
        if own and theirs and own.isdisjoint(theirs):
            return True
        unit = next((unit for unit, pattern in COUNTED.items() if re.search(pattern, self._words[-1])), "")
        return bool(unit and total.unit and unit != total.unit)

    @property
    def counts_people(self) -> bool:
        return self.us_table == US_POPULATION or any(map(PEOPLE.search, (self._words[-1], words(self.name))))

    @cached_property
    def is_measure(self) -> bool:
        """Whether the header speaks of a median, a rate, a density or the like."""
        if US_AMOUNTS.fullmatch(self.us_table):
            return True
        is_band = len(self.path) > 1 or re.search(r"\d (or \w+ )?(occupants|persons) per", self._words[0])
        steps = [*self._words, words(self.name)]
        text = " ".join(BANDED.sub("", step) if is_band else step for step in steps)
        flat_amount = len(self.path) == 1 and AMOUNT.search(self._words[0]) and not GROUP.search(text)
        return bool(MEASURE.search(text) or flat_amount or self.is_office_percentage)

    @property
    def is_measure_of_its_own(self) -> bool:
        """As `is_measure`, leaving out the topic: "Persons per room: Total" is a count."""
        return bool(MEASURE.search(self._words[-1])) or self.is_office_percentage

    @property
    def is_office_percentage(self) -> bool:
        """Whether this is one of the percentages that an office prints beside its counts."""
        marked = {self._words[0], self._words[-1]} & {"%", "percent"}
        return bool(marked or (self.us_table and self.name.endswith("PE")))

    @property
    def is_margin(self) -> bool:
        found = ACS_NAME.fullmatch(self.name)
        return bool((found and found[2][-1] in "MA") or MARGIN.search(" ".join(self._words)))

    @property
    def is_code(self) -> bool:
        return bool(CODE.search(words(self.name))) and len(Header(self.name).path) == 1 or self.is_row_number

    @property
    def is_date(self) -> bool:
        return bool(DATE.fullmatch(words(self.name)))

    @property
    def is_row_number(self) -> bool:
        return bool(ROW_NUMBER.fullmatch(words(self.name))) or not self.name
