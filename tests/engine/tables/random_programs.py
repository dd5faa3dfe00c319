"""Random well-typed programs, and random tables with cells as users write them."""

from engine.tables.language.functions import FUNCTIONS
from engine.tables.language.interpreter import Interpreter
from engine.tables.language.syntax import ProgramError, tokenize_program
from engine.tables.model.table import Table

CELLS_BY_HEADER = {
    "City": ["Zürich", "zurich", "Leeds", "LEEDS", "O'Fallon", "", "N/A", "Turkey (TUR)", '"; DROP TABLE data; --'],
    "Größe": ["S", "M", "L", "Leeds"],
    "Amount": ["$1,200", "$1,200.00", "$0.10", "$0.20", "(3.50)", "-$7", "$0", "", "n/a"],
    "Count": ["0", "1", "2", "3", "3", "12", ""],
    "Time": ["1h 30m", "45 min", "2h", ""],
    "Day": ["24/02/1985", "31/12/2023", "13/01/2024", "15/01/2024", "May 2023", "1990", ""],
    "Sent": ["2024-01-13 09:30:00", "2024-01-13 18:05:00", "2023-12-31 23:59:59", "2024-01-15", ""],
}
CONSTANTS = [
    *(f"[{text}]" for text in ("1", "2", "3", "0", "0.1", "1200", "1 3", "2024", "2023-05-xx", "2024-01-13")),
    *('["leeds"]', '["Zurich" "M"]', '["e"]', '["turkey"]', '["Saturday"]', '["2 pm"]', "[2024-01-13T12:00]"),
]


def generate_table(rng):
    """The first row has a value of each type, so that every typed column exists."""
    rows = [[cells[0] for cells in CELLS_BY_HEADER.values()]]
    rows += [list(map(rng.choice, CELLS_BY_HEADER.values())) for _ in range(rng.randrange(3, 12))]
    return Table.from_rows(list(CELLS_BY_HEADER), rng.sample(rows, len(rows)))


def _append_expression(run, rng, name):
    """Return `run` extended by a call of `name`, or None. Recent variables are preferred, so that steps compose."""
    extended = Interpreter(run.table, run.steps)
    for token in tokenize_program(" ".join([*(step.text for step in run.steps), f"({name}"])):
        extended.feed_token(token)
    while extended.is_open:
        words = [word for word, _ in extended.iterate_valid_tokens()]
        if not words:
            return None
        weights = [(20 if word == ")" else 4 * 2 ** int(word[1:]) if word[0] == "v" else 1) for word in words]
        word = rng.choices(words, weights)[0]
        try:
            extended.feed_token(*tokenize_program(rng.choice(CONSTANTS) if word == "[" else word))
        except ProgramError:
            return None
    return extended


def generate_run(rng, table, last_name):
    """Return an executed program that ends with the function `last_name`."""
    common_names = ["group", "group", "hop", "sum", "count", "max", "sort_desc", "filter_!=", "is_>"]
    while True:
        run = Interpreter(table)
        for _ in range(rng.randrange(5)):
            run = _append_expression(run, rng, rng.choice(rng.choice([common_names, list(FUNCTIONS)]))) or run
        if run := _append_expression(run, rng, last_name):
            return run
