"""Makes a taught link binding. To the model it is only one more meaning of its words."""

from collections.abc import Sequence
from dataclasses import replace

from agents.mapo.inference.question_answering import Prediction, ProgramCandidate, SchemaLink
from agents.mapo.text.tokenization import tokenize_question
from agents.mapo.text.user_links import UserLink
from engine.tables.model.row_sets import to_mask
from engine.tables.model.table import Table

OVERRULED_REASON = "The model's first choice contradicted a taught link."


def enforce_links(prediction: Prediction, links: Sequence[UserLink], table: Table) -> Prediction:
    """Drop the candidates that give a linked phrase another meaning, unless all do, and merge equal programs."""
    words = tokenize_question(prediction.question)
    spans = [(words[start].start, words[end - 1].end, link) for link in links for start, end in link.find_spans(words)]
    merged: dict[str, ProgramCandidate] = {}
    for candidate in prediction.candidates:
        is_consistent = all(
            _agrees_with_link(used, link, table)
            for start, end, link in spans
            for used in candidate.links
            if start <= used.start and used.end <= end
        )
        if is_consistent:
            first = merged.get(candidate.program, candidate._replace(probability=0.0))
            merged[candidate.program] = first._replace(probability=first.probability + candidate.probability)
    if not (candidates := list(merged.values())):
        return prediction
    if candidates[0].answer == prediction.answer:
        return replace(prediction, candidates=candidates)
    probability = sum(candidate.probability for candidate in candidates if candidate.answer == candidates[0].answer)
    return Prediction(prediction.question, candidates, probability, False, [OVERRULED_REASON], [], prediction.beam)


def _agrees_with_link(used: SchemaLink, link: UserLink, table: Table) -> bool:
    if used.column_index != link.column_index:
        return False
    if link.cell is None or not used.rows:
        return True
    column = table.columns[link.column_index]
    return link.cell in (column.get_cell(row) for row in to_mask(used.rows, table.size).nonzero()[0].tolist())
