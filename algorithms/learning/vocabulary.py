"""Everyday English for the usual census categories. To teach the names a new one, add a line to `CATEGORIES`.

Every pattern ignores case, and sees hyphens and underscores as spaces.
"""

from __future__ import annotations

_OCCUPIED = "( housing| dwellings| units| households?)*"
_HOUSES = "( houses?| homes?| housing| dwellings?)?"
_CARS = r"(cars?|vehicles?|motor vehicles?)( or vans?)?( available| in| in household| households?)?"
_FAMILY = "(one family only|single family household): "

CATEGORIES: dict[str, dict[str, str]] = {
    "tenure": {
        r"(owns?|owned) outright|housing units without a mortgage": "outright owners",
        r"(owns?|owned) with a mortgage( or.*)?|mortgaged?|housing units with a mortgage": "mortgaged owners",
        rf"owned( and shared ownership)?|(home ?)?owners?(hip)?|owner occupie(d|rs){_OCCUPIED}": "homeowners",
        r"shared ownership": "shared owners",
        r"social(ly)? (rent(ed|ers|ing)?|housing)|public housing": "social renters",
        r"rent(s|ed) from council.*": "council tenants",
        r"private(ly)? rent(ed|ers|ing)?": "private renters",
        r"private landlord( or.*)?": "tenants of private landlords",
        rf"rented|renters?|renting|renter occupied{_OCCUPIED}": "renters",
    },
    "dwellings": {
        rf"(1,? (unit,? )?)?detached{_HOUSES}|separate house": "detached houses",
        rf"semi( detached)?{_HOUSES}": "semi-detached houses",
        rf"terraced?{_HOUSES}|terraces": "terraced houses",
        r"1,? (unit,? )?attached": "attached houses",
        r"(in a )?purpose built (block|flats).*": "purpose-built flats",
        r"part of a converted or.*": "converted flats and bedsits",
        r"flats?|flat, maisonette or apartment|flat or apartment": "flats",
        r"apartments?": "apartments",
        r"(\d+ or more) units": r"homes in blocks of \1",
        r"(a )?caravans?( or other.*)?|mobile homes?": "mobile homes",
        r"built \d{4}( to \d{4}| or earlier| or later)": r"homes \g<0>",
        rf"vacant{_OCCUPIED}|household spaces with no usual residents": "empty homes",
    },
    "space": {
        r"(\d) (bedroom|room)s?": r"\1-\2 homes",
        r"(\d or more (bed)?rooms)": r"homes with \1",
        r"occupancy rating.* \+2 or more|up to 0\.5 persons per room": "homes with rooms to spare",
        r"occupancy rating.* 0|over 0.5 and up to 1.0 persons per room": "fully occupied homes",
        r"occupancy rating.* -1|overcrowded( households)?|over 1.0 and up to 1.5 persons per room": "overcrowded homes",
        r"occupancy rating.* -2 or less|over 1\.5 persons per room": "very overcrowded homes",
    },
    "households": {
        r"(1|one|single) person( in)? households?|householder living alone": "one-person households",
        r"living alone": "people living alone",
        r"lives in a household": "people in private households",
        r"one person household: aged 6\d( years)? and over": "older people living alone",
        r"([2-9]) (people in( household)?|person households?)": r"\1-person households",
        r"([2-9]) or more (people in( household)?|person households?)": r"households of \1 or more",
        rf"({_FAMILY})?(lone|single) parents?( family| families| households)?": "lone parents",
        r"lone parent not in employment": "lone parents out of work",
        rf"{_FAMILY}lone parent( family)?: (with )?dependent children": "lone parents with children",
        rf"{_FAMILY}(married|cohabiting)[^:]*: (with )?dependent children": r"\2 couples with children",
        rf"{_FAMILY}(married|cohabiting)[^:]*: no children": r"\2 couples without children",
        rf"{_FAMILY}all aged 6\d( years)? and over": "older couples",
        r"(lives in a )?communal( establishments?)?|in group quarters": "people in communal establishments",
    },
    "marriage": {
        r"single|never married( and never.*)?": "single people",
        r"(now )?married(,? except separated| or in a( registered civil partnership)?)?": "married people",
        r"married couple (family|families|households?)": "married couples",
        r"(divorced|widowed)( or .*)?": r"\1 people",
    },
    "age": {
        r"aged? (0 (to )?4|4 years and under)( years)?|under 5( years)?": "children under 5",
        r"aged? (\d+) (?:to )?(\d|1[0-7])( years)?": r"children aged \1 to \2",
        r"aged? (\d+) (?:to )?(\d+)( years)?": r"people aged \1 to \2",
        r"(\d+) to (\d+) years": r"people aged \1 to \2",
        r"aged? (\d+) ?(years )?(and over|or over|plus|\+)": r"people aged \1 and over",
        r"(\d+) years and over": r"people aged \1 and over",
        r"(?:aged )?under (\d+) years|under (1[568])s?": r"people under \1\2",
        r"aged (1\d) years and under": r"children aged \1 and under",
        r"(6[05]|75|8[05]) ?(plus|\+)": r"people aged \1 and over",
        r"over (6[05]|75|8[05])s?": r"people over \1",
        r"(male|female): (\d+ (to|and) \d+|under \d+|\d+) years( and over)?": r"\1s aged \2\4",
        r"(economically inactive: )?retired": "retired people",
        r"elderly|seniors": "older people",
        r"children": "children",
    },
    "students": {
        r"(economically inactive: )?(full time )?students?|other household types: all full time students": "students",
        r"schoolchil(d or full time student indicator:)? student": "schoolchildren and students",
        r"schoolchildren and full time students: aged? 16 and over": "students aged 16 and over",
    },
    "education": {
        r"no ?qual(s|ifications?)?": "people with no qualifications",
        r"level 4 qualifications.*|degrees?|graduates|(bachelor'?s degree|degree) or (higher|above)": "graduates",
        r"college( degree| educated| graduates)?": "college-educated adults",
        r"bachelor'?s?( degree)?": "adults with a bachelor's degree",
        r"(master'?s|doctorate|professional|graduate or professional)( school)? degree": r"adults with a \1 degree",
        r"high ?school( diploma| graduates?( or higher)?)?|regular high school diploma": "high-school graduates",
        r"less than high school.*|no high school.*": "adults who didn't finish high school",
        r"apprenticeships?": "former apprentices",
    },
    "occupation": {
        r"higher managerial.*|l1 l2 and l3 higher": "higher managers and professionals",
        r"lower managerial.*|l4 l5 and l6 lower": "junior managers and professionals",
        r"managers(,? directors and.*)?": "managers",
        r"management, business, science,? and arts occupations": "managers and professionals",
        r"professionals?( occupations)?": "professionals",
        r"associate professional.*": "associate professionals",
        r"administrative (and|and secretarial occupations|occupations)": "office workers",
        r"skilled trades( occupations)?": "skilled tradespeople",
        r"caring,? (leisure and.*|occupations)": "care and leisure workers",
        r"sales (and customer.*|occupations)": "sales workers",
        r"(process,? )?plant and( machine operatives)?": "plant and machine operatives",
        r"elementary occupations": "workers in elementary jobs",
        r"(routine|intermediate|service) occupations": r"workers in \1 jobs",
        r"semi routine( occupations)?": "workers in semi-routine jobs",
        r"small employers.*|(economically active: )?self employed": "self-employed people",
    },
    "industry": {
        r"agriculture(, forestry.*)?": "farm workers",
        r"(manufacturing|construction|education(?= industry))( industry)?": r"\1 workers",
        r"(mining and quarrying|transport and storage|information and communication)": r"workers in \1",
        r"(wholesale and retail trade|public administration|human health and social work).*": r"workers in \1",
        r"professional, scientific and technical activities": "workers in professional services",
        r"financial and insurance activities|finance and insurance.*": "finance workers",
        r"accommodation and food service.*": "hotel and catering workers",
    },
    "work": {
        r"(economically active: )?unemployed|unemployment|unemp": "unemployed people",
        r"long term unemployed": "long-term unemployed people",
        r"never worked and long term unemployed|l14 1 and l14 2 never": "people long out of work",
        r"(economically inactive: )?looking after home or family": "people looking after the home",
        r"(economically active: employee: )?(part|full) time": r"\2-time workers",
        r"49 or more hours worked": "people working long hours",
        r"15 hours or less worked": "people working short hours",
    },
    "travel": {
        r"work(s|ed|ing)? (mainly )?(at or from|from|at)( home)?": "home workers",
        r"underground,? metro.*": "metro and tram commuters",
        r"train": "rail commuters",
        r"bus(,? minibus or coach)?": "bus commuters",
        r"public transport(ation)?": "public transport users",
        r"driving a car or van|(car, truck,? or van:? +)?drove alone|private transport": "car commuters",
        r"distance travelled to work: works mainly from home": "home workers",
        r"passenger in a car( or( van)?)?": "car passengers",
        r"bicycle": "cyclists",
        r"on foot|walked": "people who walk to work",
    },
    "distance": {
        r"distance travelled to work: (less than \d+ ?km|\d+ ?km and over)": r"commutes of \1",
        r"distance travelled to work: (\d+) ?km to less than (\d+) ?km": r"commutes of \1 to \2km",
    },
    "cars": {
        rf"no ?{_CARS}": "households with no car",
        rf"(1|one) ?{_CARS}": "one-car households",
        rf"(2|two) ?{_CARS}": "two-car households",
        rf"(\d or more) {_CARS}": r"households with \1 cars",
    },
    "health": {
        r"((very )?(good|bad)|fair|poor) ?health": r"people in \1 health",
        r"disabled( under the equality act)?|with a disability": "disabled people",
        r"day to day activities limited a lot": "severely disabled people",
        r"(economically inactive: )?long term sick or disabled": "long-term sick people",
    },
    "poverty": {
        r"household is not( deprived in any dimension)?": "households with no deprivation",
        r"household is deprived in (two|three|four) dimensions": r"households deprived in \1 ways",
        r"child poverty": "children in poverty",
        r"adult poverty": "adults in poverty",
        r"elderly poverty": "older people in poverty",
        r"(in )?poverty|(income )?below (the )?poverty level": "people in poverty",
    },
    "heating": {r"electric only": "electrically heated homes"},
    "origins": {
        r"(?:religion:? )?(christian|buddhist|hindu|jewish|muslim|sikh)": r"\1 residents",
        r"(religion:? )?no religion": "people with no religion",
        r"(country of (birth: (.*: )?)?)?united kingdom|(.*: )?born (in the )?uk": "people born in the UK",
        r"country of birth: (europe|africa)": r"people born in \1",
        r"country of birth: (.*: )?eu countries": "people born in the EU",
        r"country of birth: .*european union (eu\d+)": r"people born in the \1 countries",
        r"country of (birth: )?middle east and asia": "people born in the Middle East and Asia",
        r"(?:.*ethnic.*: )?(?:asian.*: )?(indian|pakistani|bangladeshi|chinese)": r"\1 residents",
        r"foreign born": "people born abroad",
        r"(?:race: )?(white|black|asian|black or african american|hispanic(?: or latino)?)( alone)?": r"\1 residents",
    },
}
"""By topic: a pattern that must fit the whole of a category, and the plural noun for what that category counts."""

INTEREST = {"tenure": 1.0, "dwellings": 1.0, "age": 1.0, "students": 1.0, "poverty": 1.0, "space": 0.6, "distance": 0.4}
"""How much a topic tells a reader about a place, where that is more or less than the usual 0.8."""

ABBREVIATIONS = {
    r"\bown(ed|er)": {"social": "social rented", "private": "private rented"},
    r"\bmanufacturing": {"education": "education industry"},
    r"\bmanagers": {
        "associate": "associate professional",
        "admin": "administrative occupations",
        "skilled": "skilled trades",
        "caring": "caring occupations",
        "sales": "sales occupations",
        "plant": "plant and machine operatives",
        "elementary": "elementary occupations",
    },
}
"""Single words that have a clear meaning only when another variable fits the pattern."""

HEADING = (
    r"(housing )?tenure( of( household)?)?|(accommodat\w*|dwelling|residence|household)( type| size| composition)?|"
    r"household deprivation|whole house or bungalow|units in structure|housing occupancy|(sex and )?age|"
    r"(legal )?(marital|partnership)( and civil partnership)?( status)?|number of( cars or vans| (bed)?rooms)?|"
    r"car or van availability|vehicles available|bedrooms|occupancy rating for \w+|type of central heating.*|"
    r"general( health)?|disability|(method|means) of( (travel|transportation) to work(place)?)?|commuting to work|"
    r"hours worked|occupation|industry|national( statistics socio economic classification)?|ns sec|"
    r"highest( level of qualification)?|educational attainment|"
    r"(economic activity|employment) status|((civilian|employed|total) )*population( 1\d.*| 25.*)?|"
    r"workers 16 years and over|(total|occupied) housing units|total households|"
    r"(in|civilian) labor force|(non)?family households"
)
"""A table's title or its universe. Unlike 'Unemployed' in 'Unemployed: Age 16 to 24', it doesn't narrow a category."""

MEASURE = r"\b(median|mean|average|density|per (?!cent)|ratio\b|index\b|score\b|hectares\b|price|income$)"
"""A quantity that isn't a share of anything."""

NUMBER_WORDS = dict(zip("123456789", ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")))

VAGUE = (
    r"^(other|any other|all other|not|no|none|n/?a|area|one person (ethnic )?household)\b|"
    r"\b(not (stated|answered|applicable)|is not|does not apply)\b"
)
"""A remainder, a negation or the like, which says little of a place."""

SENSITIVE = (
    # Ethnicity, religion and birthplace, with language, nationality and migration, which stand in for them.
    r"ethni|\b(eth|race|races|racial|raza|ra[cç]a|etni\w*|castes?|tribes?|bame|minorit\w*|minderhe\w*|ancestr\w*)\b|"
    r"\b(white(?! ?collar)|black(?! carbon)|non ?white|mixed(?! use)|nh ?(white|black|asian)|colou?red)|"
    r"\b(asia|afri[ck]|afro|europe|americ|caribb|pacific|oceania|hisp|latin[oax]|arab(s|ic)?\b|indian|pakistan)|"
    r"\b(bangladesh|chin(a|ese)|irish|ireland|british|united kingdom|middle east|gypsy|roma\b|travellers?\b|blk)|"
    r"\b(aborigin|ind[ií]gen|native|m[aā]ori|torres|inuit|m[eé]tis|first nations|mexic|pol(ish|and)|turk|somali)|"
    r"\b(branc[oa]|pret[oa]|pard[oa]|negr[oa]|blanc[oa])s?\b|\b(other|eu|member|accession) countries|\beu ?\d*\b|"
    r"religi|relig\b|faith|\b(christ|cath?[oó]li|protestant|angli[ck]an|orthodox|buddh|hindu|jew|juda|musl|musulm)|"
    r"\b(islam|sikh|jain|evang[eé]li|kathol|konfession)|\bborn|birthplace|(country|place) of (birth|origin)|"
    r"\bcountry of\b|\b(cob|nativity|foreign|overseas|abroad)|nationalit|national identity|citizen|passport|"
    r"migra|\bimm?ig?\b|\bimg\b|immigr|inmigr|imigr|arriv(al|ed)|residence in the uk|year of entry|"
    r"langu|\blang\b|\benglish|"
    r"spanish|[eé]trang|\betr\b|naissance|ausl(ä|ae|a)nd|staatsang|geburts(land|ort)|extranjer|estrangeir|"
    r"nacimiento|nacionalidad|stranier|cittadinanz|herkomst|allochto|autochto|westers|geboorteland|utrikes|"
    r"utl[aä]ndsk|innvandr|indvandr|cudzoziem|外国|民族|宗教|национальн|"
    # The tables on those subjects, for fields known only by their codes: England and Wales, and the ACS.
    r"\bts0(0[45]|1[2-68]|2\d|3[0-6]|7[56])\d*\b|\b[kq]s2\d\d|\b[bc](0[2-6]|16)\d{3}"
)
"""What stays out of a name unless nothing else marks the class."""
