"""The headings that data sets give to the parts of a question. Each pattern is for a heading's `words`."""

import re

# In a list of patterns, an earlier one is preferred: maths data sets have both an answer and a solution.
QUESTION = [
    re.compile(r"question"),
    re.compile(r"(question|problem|prompt|query|input|instruction)(s| ?text)?|(question ?)?stem|q"),
]
_RIGHT = r"(final|correct|gold|golden|right|expected|reference|accepted|short)"
ANSWER = [
    # If a file has both, `answer` may be what some model said.
    re.compile(r"answer|(correct|gold|right|expected|reference) ?answer|ground ?truth"),
    re.compile(rf"({_RIGHT} ?)?(answer(s| ?key| ?text)?|outputs?|solutions?)|targets?|gold|label"),
]
SOLUTION = re.compile(r".*solutions?")
# Beside choices, A is the first of them.
ABBREVIATED_ANSWER = re.compile(r"a|ans")
ANNOTATIONS = re.compile(r"annotations")
# Without choices, a column with such a heading more likely says whether some model was right.
RIGHT_CHOICE = re.compile(
    rf"(answer|{_RIGHT})( ?(answer|choice|option))?( ?(index|idx|letter|label|number))?|key|ideal"
)
IS_RIGHT = re.compile(r"(is ?)?(correct|right)")  # a field of one answer among several
ALIASES = re.compile(r"(answer ?)?aliases|also ?accepted|(alternative|acceptable|accepted|other) ?answers?")
CONTEXT = re.compile(r"(context|passage|paragraph)s?|(question ?)?body|article|story")
CHOICES = re.compile(r"(answer ?|multiple ?)?(choice|option)s?|endings")
ONE_CHOICE = re.compile(
    r"((answer ?)?(choices?|options?)|opt?|ending) ?(?P<label>[a-p]|\d\d?)|(answer ?)?(?P<letter>[a-p])"
)
WRONG_ANSWERS = re.compile(r"((incorrect|wrong)( ?(answer|choice|option))?|distractor)s? ?(\d\d?|[a-z])?")

# These are for the columns that are left over.
PART_OF_A_QUESTION = re.compile(
    r"(.* )?(choice|option|candidate|alternative|context|passage|paragraph|body|article|story|document|text"
    r"|sentence|premise|hypothesis|scenario|background|evidence|hint|table|image|picture|figure|diagram|code"
    r"|schema|input|instruction|prompt|problem)s?( ?\d+)?|numbers|answer ?\d+|possible ?answers"
)
ABOUT_A_QUESTION = re.compile(
    r"^notes?$|\b((q|u|uu|pub|question|record|task)?id|index|idx|no|nr|number|row|unnamed|(exam|file) ?name"
    r"|title|tag|type|level|difficulty|category|subject|topic|(sub)?domain|meta(data)?|token"
    r"|source|src|url|link|website|licen[cs]e|canary|author|writer|validator"
    r"|solution|explanation|rationale|reason|reasoning|cot|equation|supporting|long answer"
    r"|reply|response|prediction|completion|feedback|comment|remark|revision|revised)s?\b"
)


def words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", heading.casefold()))


def names_an_answer(heading: str) -> bool:
    return any(pattern.fullmatch(words(heading)) for pattern in [*ANSWER, RIGHT_CHOICE])
