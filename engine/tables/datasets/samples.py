"""The bundled tables, each with example programs. Between them the examples use every function."""

from importlib import resources
from pathlib import Path
from typing import NamedTuple

from engine.tables.model.table import Table

SAMPLE_DIRECTORY = Path(str(resources.files("assets") / "tables"))
# Questions and answers over the samples, in WikiTableQuestions' form.
SAMPLE_QUESTIONS_PATH = SAMPLE_DIRECTORY / "questions.tsv"


class Example(NamedTuple):
    title: str
    program: str


class Sample(NamedTuple):
    title: str
    file: str
    examples: tuple[Example, ...]

    @property
    def path(self) -> Path:
        return SAMPLE_DIRECTORY / self.file


def get_generic_examples(table: Table) -> tuple[Example, ...]:
    """Programs that run on any table, whatever its columns hold."""
    column = f"r.{table.column_names[0]}-str"
    return (
        Example("What is the first cell of the last row?", f"(last all_rows)\n(hop v0 {column})"),
        Example("How many rows are there?", "(count all_rows)"),
        Example("What is most frequent in the first column?", f"(mode all_rows {column})"),
    )


def _create_sample(title: str, file: str, examples: dict[str, list[str]]) -> Sample:
    return Sample(title, file, tuple(Example(question, "\n".join(lines)) for question, lines in examples.items()))


SAMPLES = (
    _create_sample(
        "Paris 2024 medals",
        "medals.csv",
        {
            "Which European nation won the most medals?": [
                '(filter_= all_rows ["Europe"] r.continent-str)',
                "(argmax v0 r.total-num)",
                "(hop v1 r.nation-str)",
            ],
            "Who is ranked just below Japan?": [
                '(filter_= all_rows ["Japan"] r.nation-str)',
                "(next v0)",
                "(hop v1 r.nation-str)",
            ],
            "Who won as many golds as Italy?": [
                '(filter_= all_rows ["Italy"] r.nation-str)',
                "(same_as v0 r.gold-num)",
                "(hop v1 r.nation-str)",
            ],
            "How many more medals has China than France?": [
                '(filter_= all_rows ["China"] r.nation-str)',
                '(filter_= all_rows ["France"] r.nation-str)',
                "(diff v0 v1 r.total-num)",
            ],
            "How many nations won at least 15 golds?": ["(filter_>= all_rows [15] r.gold-num)", "(count v0)"],
        },
    ),
    _create_sample(
        "Men's football World Cups",
        "world-cups.csv",
        {
            "Who won the World Cup before the one in Qatar?": [
                '(filter_= all_rows ["Qatar"] r.host-str)',
                "(previous v0)",
                "(hop v1 r.winner-str)",
            ],
            "Who was runner-up most often?": ["(mode all_rows r.runner_up-str)"],
            "When did 32 teams first take part?": [
                "(filter_= all_rows [32] r.teams-num)",
                "(first v0)",
                "(hop v1 r.year-num)",
            ],
            "Where did Germany or West Germany last win?": [
                '(filter_in all_rows ["Germany"] r.winner-str)',
                "(last v0)",
                "(hop v1 r.host-str)",
            ],
        },
    ),
    _create_sample(
        "Space probes",
        "space-probes.csv",
        {
            "Which Mars probe was launched first?": [
                '(filter_= all_rows ["Mars"] r.target-str)',
                "(argmin v0 r.launched-date)",
                "(hop v1 r.probe-str)",
            ],
            "Which probes were launched after Juno?": [
                '(filter_= all_rows ["Juno"] r.probe-str)',
                "(hop v0 r.launched-date)",
                "(filter_> all_rows v1 r.launched-date)",
                "(hop v2 r.probe-str)",
            ],
            "Where did probes go before 1990?": [
                "(filter_< all_rows [1990] r.launched-date)",
                "(hop v0 r.target-str)",
            ],
            "When was the latest launch that was not NASA's?": [
                '(filter_!= all_rows ["NASA"] r.operator-str)',
                "(max v0 r.launched-date)",
            ],
        },
    ),
    _create_sample(
        "Café sales (made up)",
        "cafe-sales.csv",
        {
            "How much did coffee bring in?": [
                '(filter_= all_rows ["Coffee"] r.category-str)',
                "(sum v0 r.revenue-num)",
            ],
            "What costs $3 or less?": ["(filter_<= all_rows [3] r.price-num)", "(hop v0 r.item-str)"],
            "What sold best, leaving out lattes?": [
                '(filter_!in all_rows ["latte"] r.item-str)',
                "(argmax v0 r.units_sold-num)",
                "(hop v1 r.item-str)",
            ],
        },
    ),
    _create_sample(
        "Furniture orders (made up)",
        "orders.csv",
        {
            "What was the average order from July on?": [
                "(filter_>= all_rows [2024-07-01] r.date-date)",
                "(average v0 r.amount-num)",
            ],
            "What is the total amount by region?": ["(group all_rows r.region-str)", "(sum v0 r.amount-num)"],
            "Which five orders are the largest?": [
                "(top all_rows [5] r.amount-num)",
                "(select v0 r.order-str r.amount-num)",
            ],
            "What is the median amount per item?": ["(divide r.amount-num r.quantity-num)", "(median all_rows v0)"],
            "What share of each product's orders was cancelled?": [
                '(filter_= all_rows ["Cancelled"] r.status-str)',
                "(group all_rows r.product-str)",
                "(share v1 v0)",
            ],
            "How many orders came on each weekday?": ["(weekday r.date-date)", "(group all_rows v0)", "(count v1)"],
            "Is any order above 2,000?": ["(filter_> all_rows [2000] r.amount-num)", "(any v0)"],
            "What was the smallest order in the North or South?": [
                '(filter_in all_rows ["North" "South"] r.region-str)',
                "(min v0 r.amount-num)",
            ],
            "Which chair orders were cancelled?": [
                '(filter_= all_rows ["Chair"] r.product-str)',
                '(filter_= v0 ["Cancelled"] r.status-str)',
                "(hop v1 r.order-str)",
            ],
        },
    ),
)
