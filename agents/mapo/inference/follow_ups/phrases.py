"""The phrases of the follow-up grammar. They name operations; the words for data come from the table or the model."""

import re

from engine.tables.cells.dates import MONTH_NAMES


def _index_phrases[T](phrases_by_value: dict[T, str]) -> dict[str, T]:
    return {phrase: value for value, phrases in phrases_by_value.items() for phrase in phrases.split(",")}


def _split_phrases(text: str) -> frozenset[str]:
    return frozenset(text.split(","))


OPENING = re.compile(
    r"\W*(?:(?:(?:only|just|but) (?:where|when|if)|and|but|now|then|ok|okay|so|also|only|just|(?:what|how) about"
    r"|(?:do )?(?:the )?same(?: thing| question)?|(?:can|could) you(?= (?:do|make|sort|split|break) (?:it|that|this))"
    r"|(?:do|make|change|redo|repeat) (?:it|that|this)(?: to| again)?)\b\W*)+",
    re.IGNORECASE,
)
# A question that begins with one of these has its own verb.
VERB_OPENINGS = _split_phrases("is,are,was,were,did,does,do,has,have,had,can,when,where,why")
QUESTION_WORDS = _split_phrases("what,how,which,who,list,show,give,name")
GROUPING_WORDS = _split_phrases("by,per,each,every")
EQUALITY_WORDS = _split_phrases("in,on,during,from")
TEMPORAL_WORDS = EQUALITY_WORDS | _split_phrases("after,before,since,until")
PREPOSITIONS = GROUPING_WORDS | TEMPORAL_WORDS | _split_phrases("for,among,excluding,without,except,outside")
POSSESSIVES = _split_phrases("their,its,his,her")
# The first refer to the previous rows. The second may also be a dummy subject or a relative pronoun.
ROW_PRONOUNS, WEAK_PRONOUNS = _split_phrases("those,them,these,they"), _split_phrases("it,that,this,ones")
COPULAS = _split_phrases("is,are,was,were,equals")
FILLERS = COPULAS | _split_phrases(
    "the,a,an,for,of,with,and,or,only,just,instead,please,then,than,s,one,among,as,me,what,has,have,had,use,using,try,"
    "break,broken,down,split,group,grouped,breakdown,rather,too"
)
SORT_DIRECTIONS = _index_phrases({
    "max": "descending,desc,in descending order,largest first,highest first,biggest first,most first,high to low,"
    "highest to lowest,largest to smallest",
    "min": "ascending,asc,in ascending order,smallest first,lowest first,fewest first,low to high,lowest to highest,"
    "smallest to largest,alphabetically",
    "": "sort,sorted,ranked,ordered",
})  # fmt: skip
AGGREGATES = _index_phrases({
    "average": "average,mean,avg,on average", "sum": "total,sum", "median": "median",
    "stdev": "standard deviation,std,std dev,stdev", "range": "range", "count": "count,how many", "any": "any of",
    "share": "percent,percentage,share", "max": "maximum,max,highest,largest,biggest,greatest,most,top",
    "min": "minimum,min,lowest,smallest,least,fewest,bottom",
    "mode": "most common,most frequent", "antimode": "least common,least frequent,rarest",
})  # fmt: skip
COMPARISONS = _index_phrases({
    "filter_>": "over,above,after,more than,greater than,higher than,larger than,bigger than,later than",
    "filter_>=": "at least,since,between",
    "filter_<": "under,below,before,less than,fewer than,lower than,smaller than,earlier than",
    "filter_<=": "at most,up to,until,no more than",
    "filter_=": "exactly",
    "filter_!=": "not,except,excluding,exclude,without,outside,other than,apart from",
})  # fmt: skip
# These adjectives imply a column, which need not be the one that the previous program compares.
DIMENSION_SUPERLATIVES = _index_phrases({
    "max": "longest,tallest,heaviest,deepest,widest,latest,newest,most recent,most expensive",
    "min": "shortest,lightest,cheapest,earliest,least expensive",
})  # fmt: skip
DIMENSION_COMPARISONS = _index_phrases({
    "filter_>": "older than,longer than,taller than,heavier than",
    "filter_<": "younger than,shorter than,lighter than,cheaper than",
})  # fmt: skip
TRAILING_COMPARISONS = _index_phrases({
    "filter_>=": "or more,or above,or over,or later,or higher,and above,and over,and up,onwards,onward",
    "filter_<=": "or less,or fewer,or below,or under,or earlier,or lower,and below,and under",
})  # fmt: skip
RANGE_WORDS = _split_phrases("to,through")
UNFILTERED_PHRASES = _split_phrases(
    "overall,everyone,everybody,everything,everywhere,all rows,all time,all the data,whole table,no filter"
)
COMPLEMENT_PHRASES = _split_phrases("rest,others,elsewhere,everyone else,everything else,everywhere else")
DATE_PARTS = _index_phrases({
    "year": "year", "month": "month", "weekday": "weekday,day of week,day of the week", "hour": "hour",
})  # fmt: skip
PERIOD_ADVERBS = _index_phrases({"year": "yearly,annually", "month": "monthly", "hour": "hourly"})
# Each maps to a date part and an offset.
DATE_SHIFTS = {
    pattern.format(part): (part, offset)
    for pattern, offset in _index_phrases(
        {-1: "{} before,previous {},prior {}", 1: "{} after,next {},following {}"}
    ).items()
    for part in ("year", "month")
}
ORDINALS = {
    phrase: position
    for position, name in enumerate(
        ("second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"), 2
    )
    for phrase in (name, f"{position}{name[-2:]}")
}
MONTHS = {names.split()[0]: month for month, names in enumerate(MONTH_NAMES, 1)}
WEEKDAYS = _split_phrases("monday,tuesday,wednesday,thursday,friday,saturday,sunday")
SCALES = {"k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9}
