"""Samples questions from the families in `assets/synthetic/questions`, and answers them by running their programs."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate, islice
from random import Random

from agents.mapo.data.synthetic.domains import generate_schema, get_table_title
from agents.mapo.data.synthetic.fields import Schema
from agents.mapo.data.synthetic.inferred_schema import infer_schema
from agents.mapo.data.synthetic.programs import parse_expression
from agents.mapo.data.synthetic.slots import QuestionBuilder
from agents.mapo.data.synthetic.styles import apply_style
from agents.mapo.data.synthetic.templates import SYNTHETIC_DIRECTORY, Toml, UnavailableError, load_asset, split_lines
from engine.errors import InputError
from engine.tables.datasets.answer_matching import ExpectedAnswer
from engine.tables.datasets.wtq import Question
from engine.tables.language.interpreter import Interpreter, run_program
from engine.tables.language.values import Value
from engine.tables.model.columns import Column
from engine.tables.model.table import Table

GENERATED_TABLE_PREFIX = "generated/"
SHUFFLED_TABLE_SUFFIX, SHUFFLE_INTERVAL_TABLES = " (shuffled)", 3
MAX_ATTEMPTS_PER_FAMILY, MAX_FAMILIES_PER_QUESTION, MAX_ANSWER_ROWS, MAX_QUESTION_WORDS = 20, 3, 60, 45
# Of keeping a question whose last filter keeps no row.
EMPTY_FILTER_PROBABILITY = 0.2

_SET_FUNCTIONS, _LIMIT_FUNCTIONS = {"and", "or", "except"}, {"top", "bottom", "head", "tail"}
_MULTIPLE_ROW_FUNCTIONS = {
    *("sum", "average", "median", "max", "min", "argmax", "argmin"),
    *("mode", "group", "sort_asc", "sort_desc", "count_distinct", "range"),
}


@cache
def load_families() -> dict[str, Toml]:
    """Return each family of questions by name: one program and the templates that mean it."""
    names = sorted(path.name.removesuffix(".toml") for path in (SYNTHETIC_DIRECTORY / "questions").iterdir())
    return {
        name: family | {key: parse_expression(family[key]) for key in ("program", "threshold") if key in family}
        for file_name in names
        for name, family in load_asset(f"questions/{file_name}").items()
    }


def load_training_table(load_table: Callable[[str], Table], name: str) -> Table:
    """Return a generated table, or the one that `load_table` gives.

    A name with SHUFFLED_TABLE_SUFFIX gives the rows shuffled: sorted tables confound `first` and `argmax`.
    """
    if name.startswith(GENERATED_TABLE_PREFIX) and (index := name.split("/")[1]).isdecimal():
        return generate_schema(int(index)).table
    table = load_table(name.removesuffix(SHUFFLED_TABLE_SUFFIX))
    if not name.endswith(SHUFFLED_TABLE_SUFFIX):
        return table
    order = Random(name).sample(range(table.length), table.length)
    return Table(
        [Column(column.header, column.codes[order], column.raw_texts) for column in table.columns],
        default_decimal_mark=table.default_decimal_mark,
    )


def generate_domain_questions(table_count: int, count_per_table: int) -> list[Question]:
    """Return up to `count_per_table` questions for each of the first `table_count` generated tables."""
    return [
        question
        for index in range(table_count if count_per_table else 0)
        for question in _sample_questions(
            generate_schema(index), f"{GENERATED_TABLE_PREFIX}{index}/{get_table_title(index)}", count_per_table
        )
    ]


def generate_table_questions(
    table_names: Sequence[str], load_table: Callable[[str], Table], count_per_table: int
) -> list[Question]:
    """Return up to `count_per_table` questions for each of `table_names`. They do not depend on a run's seed."""
    questions: list[Question] = []
    for index, source_name in enumerate(table_names if count_per_table else ()):
        name = source_name if index % SHUFFLE_INTERVAL_TABLES else source_name + SHUFFLED_TABLE_SUFFIX
        schema = infer_schema(load_training_table(load_table, name), source_name)
        questions += _sample_questions(schema, name, count_per_table)
    return questions


def _sample_questions(schema: Schema, table_name: str, count: int) -> Iterator[Question]:
    rng, families = Random(table_name), load_families()
    keys = {None, *(key for field in schema.fields for key in field.spec)}
    weights = list(accumulate(family["weight"] * (family.get("requires") in keys) for family in families.values()))
    names = (rng.choices(list(families), cum_weights=weights)[0] for _ in range(MAX_FAMILIES_PER_QUESTION * count))
    samples = ((name, sample) for name in names if (sample := sample_family_question(schema, families[name], rng)))
    for index, (name, (text, program, expected)) in enumerate(islice(samples, count)):
        question_id = f"synthetic-{table_name}-{index}"
        yield Question(
            question_id, text, table_name, expected.format_rows(), expected=expected, category=name, program=program
        )


def sample_family_question(schema: Schema, family: Toml, rng: Random) -> tuple[str, str, ExpectedAnswer] | None:
    """Return a question's text, program and answer, or None if the table does not suit `family`."""
    answer_kind = family.get("answer", "number")
    for _ in range(MAX_ATTEMPTS_PER_FAMILY):
        builder = QuestionBuilder(schema, family, rng)
        try:
            text = builder.build_text(rng.choice(split_lines(family["templates"])))
            program = builder.build_program(family["program"])
            text = apply_style(text, answer_kind, rng, builder.fill_slot)
            run = run_program(schema.table, program)
            answer = run.get_answer()
        except UnavailableError, InputError:
            # The interpreter rejects a program on cells in units that it cannot convert.
            continue
        is_short = 0 < len(answer) <= (1 if answer_kind == "value" else MAX_ANSWER_ROWS)
        if is_short and answer != [""] and len(text.split()) <= MAX_QUESTION_WORDS and _is_informative(run, rng):
            if family.get("positive") and not (isinstance(answer[0], int | float) and answer[0] > 0):
                continue
            return text, program, ExpectedAnswer.from_json(answer, bool(family.get("ordered")))
    return None


def _is_informative(run: Interpreter, rng: Random) -> bool:
    """Whether every step affects the answer: no filter or limit keeps all of its input, or none of it."""
    last_step = run.steps[-1]
    if len({step.result for step in last_step.inputs if step}) == 1 and last_step.function.name in _SET_FUNCTIONS:
        return False
    for step in run.steps:
        name, rows, size = step.function.name, step.arguments[0], step.result.size
        input_size = rows.size if isinstance(rows, Value) else 0
        if name in _MULTIPLE_ROW_FUNCTIONS and input_size < 2:
            return False
        if name.startswith("filter") or name in _LIMIT_FUNCTIONS:
            consumer = last_step.function.name if step is run.steps[-2:][0] else ""
            is_zero_count = size == 0 and consumer == "count" and rng.random() < EMPTY_FILTER_PROBABILITY
            if not (0 < size < input_size or is_zero_count or consumer in ("any", "all")):
                return False
    return True
