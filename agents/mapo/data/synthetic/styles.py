"""The ways in which people type a question: polite, terse, in lower case, or with a trailing instruction."""

import re
from random import Random

from agents.mapo.data.synthetic.templates import SlotFiller, expand_any_template, load_asset, split_lines

PREFIX_PROBABILITY, INSTRUCTION_PROBABILITY, TERSE_PROBABILITY, LOWER_CASE_PROBABILITY = 0.05, 0.1, 0.07, 0.25
_INTERROGATIVE = re.compile(
    r"(?:what|which|who|whose|how|when|where|is|are|was|were|do|does|did|has|have|can|could|would|by|on|in|of|among)\b",
    re.IGNORECASE,
)


def apply_style(text: str, answer_kind: str, rng: Random, fill_slot: SlotFiller) -> str:
    """`answer_kind` selects the instructions in `phrases.toml` that may follow the question."""
    phrases = load_asset("phrases")
    mark = "" if text.endswith((".", "?")) else "?" if _INTERROGATIVE.match(text) else "."
    text = re.sub(r"\ba (?=[aeio])", "an ", re.sub(r" +(?=[,?.](?: |$))|^[ ,]+|,(?= *,)", "", text))
    text = text.replace(" of of ", " of ")
    if rng.random() < TERSE_PROBABILITY:
        text = re.sub(r"\bthe ", "", text)
    if rng.random() < PREFIX_PROBABILITY:
        text = f"{expand_any_template(split_lines(phrases['prefixes']), rng, fill_slot)} {text}"
    is_lower_case = rng.random() < LOWER_CASE_PROBABILITY
    has_instruction = rng.random() < INSTRUCTION_PROBABILITY
    if has_instruction or rng.random() < (0.25 if is_lower_case else 0.85):
        text += mark
    if has_instruction:
        text += " " + expand_any_template(split_lines(phrases["instructions"][answer_kind]), rng, fill_slot)
    if is_lower_case:
        return text.lower() if rng.random() < 0.6 else text
    return text[0].upper() + text[1:]
