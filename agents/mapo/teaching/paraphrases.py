"""Recognizes the paraphrases of a taught question."""

from agents.mapo.inference.question_answering import Prediction
from agents.mapo.text.tokenization import OPERATOR_WORDS, stem_word, tokenize_question
from engine.tables.language.syntax import tokenize_program


def compute_content_stems(text: str) -> set[str]:
    return {stem_word(word.text) for word in tokenize_question(text) if not word.is_stop_word}


def compute_program_template(program: str) -> tuple[str, ...]:
    """Return the functions, variables and columns of `program` in order, without its constants."""
    return tuple(token.text for token in tokenize_program(program) if token.kind == "word")


def is_paraphrase(prediction: Prediction, taught: Prediction, title: str) -> bool:
    """Whether the model writes one program for both questions, and the new one has the words that it leaves out.

    This is for a taught program that the model cannot learn, as with an implied constant. The model's own program
    stands for the words that it understands, so only the others must be repeated.
    """
    best = taught.candidates[0]
    unused_stems = {
        stem_word(word.text)
        for word in tokenize_question(taught.question)
        if not (word.is_stop_word or word.text in OPERATOR_WORDS)
        and not any(link.start <= word.start < link.end for link in best.links)
    }
    unused_stems -= compute_content_stems(f"the {title}")
    # A word that the model does not understand leaves it undecided between a few programs.
    plausible = (candidate for candidate in taught.candidates if candidate.probability >= best.probability / 4)
    has_same_program = any(candidate.program == prediction.candidates[0].program for candidate in plausible)
    return has_same_program and bool(unused_stems) and unused_stems <= compute_content_stems(prediction.question)
