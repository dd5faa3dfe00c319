"""The rich text that says which column or cells each word of a question refers to."""

from html import escape

from desktop.style.theme_manager import theme_manager
from desktop.tables.state.column_formats import get_column_title
from engine.pluralization import format_count
from engine.tables.model.table import Table
lazy from agents.mapo.inference.question_answering import Prediction, ProgramCandidate


def format_link_summary(prediction: Prediction, candidate: ProgramCandidate, table: Table) -> str:
    """Each anchor's target is an index in `candidate.links`. Every user-supplied string is escaped."""
    theme, link_texts = theme_manager.theme, []
    for link_index, (start, end, column_index, rows) in enumerate(candidate.links):
        target_prefix = f"{format_count(rows.bit_count(), 'cell')} of " if rows else "the column "
        words, title = escape(prediction.question[start:end]), escape(get_column_title(table, column_index)[:40])
        link_texts.append(f"<a href='{link_index}' style='color: {theme.accent}'>{words}</a> → {target_prefix}{title}")
    link_texts += [
        f"<b style='color: {theme.bad}'>{escape(name)}</b> → no match" for name in prediction.unmatched_names
    ]
    return " &nbsp;·&nbsp; ".join(link_texts)
