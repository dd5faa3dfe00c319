"""Questions with programs, generated from the templates and domains in `assets/synthetic`."""

from agents.mapo.data.synthetic.generation import (
    generate_domain_questions,
    generate_table_questions,
    load_training_table,
)

__all__ = ["generate_domain_questions", "generate_table_questions", "load_training_table"]
