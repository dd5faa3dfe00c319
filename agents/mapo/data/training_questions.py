"""The questions that a run adds to those of its data directory, and their tables."""

from agents.mapo.data.question_sets import QuestionSet
from agents.mapo.data.synthetic import generate_domain_questions, generate_table_questions, load_training_table
from agents.mapo.data.table_variants import VARIANT_TABLE_PREFIX, create_table_variant, generate_written_questions
from agents.mapo.data.written_questions import WRITTEN_TABLE_PREFIX, load_written_table
from agents.mapo.settings import GENERATED_QUESTIONS_PER_TABLE, TableSettings
from engine.tables.datasets.wtq import Question
from engine.tables.model.table import Table


def collect_training_questions(questions: QuestionSet, settings: TableSettings) -> list[Question]:
    """Return the training questions of `questions`, followed by the synthetic and the written ones."""
    tables = list(dict.fromkeys(question.table for question in questions.train_questions))
    return [
        *questions.train_questions,
        *generate_table_questions(tables, questions.get_table, settings.synthetic_questions_per_table),
        *generate_domain_questions(settings.generated_table_count or 0, GENERATED_QUESTIONS_PER_TABLE),
        *generate_written_questions(settings.written_copy_count or 0),
    ]


def load_question_table(questions: QuestionSet, name: str) -> Table:
    """Return the table `name` of a question from `collect_training_questions`."""
    if name.startswith(WRITTEN_TABLE_PREFIX):
        return load_written_table(name)
    if name.startswith(VARIANT_TABLE_PREFIX):
        return create_table_variant(name).table
    return load_training_table(questions.get_table, name)
