"""The functions and word classes that index a model's weights.

Every model file and checkpoint stores its vocabulary, and is decoded with it. A function that is added to the
language later is therefore unknown to that model, and changes none of its answers.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, product
from typing import Self

from agents.mapo.synthesis.calls import IMPLIED_NUMBERS
from agents.mapo.text.tokenization import WORD_CLASSES
from engine.errors import InputError
from engine.tables.language.functions import FUNCTIONS, PAPER_FUNCTIONS

# The paper allows three; a fourth is needed for "how many have more than Peru".
MAX_PAPER_EXPRESSIONS, MAX_EXPRESSIONS = 4, 10
# The kinds of result that choice features tell apart, and the number of unused results up to which they count.
RESULT_KIND_COUNT, MAX_STACK_CODE = 14, 3
# Implied by model files and checkpoints that store no vocabulary. Never edit it.
FORMAT_1_VOCABULARY = {
    "functions": (
        "hop", "argmax", "argmin", "filter_>", "filter_>=", "filter_<", "filter_<=", "filter_=", "filter_!=",
        "filter_in", "filter_!in", "first", "last", "previous", "next", "count", "max", "min", "average", "sum",
        "mode", "same_as", "diff",
    ),
    "word_classes": (
        "hop", "count", "sum", "average", "mode", "same_as", "diff", "filter_!=", "first", "last", "next", "argmax",
        "argmin", "filter_>", "filter_<", "greater", "lesser", "maximum", "minimum", "after", "before", "total",
        "following", "much",
    ),
}  # fmt: skip


class Vocabulary:
    def __init__(self, function_names: Sequence[str], word_class_names: Sequence[str]) -> None:
        unknown = [f"function {name!r}" for name in function_names if name not in FUNCTIONS]
        unknown += [f"word class {name!r}" for name in word_class_names if name not in WORD_CLASSES]
        if unknown:
            raise InputError(f"The model uses the unknown {unknown[0]}. Upgrade Lookahead Lab to open it.")
        self.functions = [FUNCTIONS[name] for name in function_names]
        self.function_slots = {function: slot for slot, function in enumerate(self.functions)}
        self.word_classes = {name: WORD_CLASSES[name] for name in word_class_names}
        # Such a model has the paper's grammar too, and links no cell by similarity.
        self.is_paper_language = PAPER_FUNCTIONS.keys() >= set(function_names)
        self.max_expressions = MAX_PAPER_EXPRESSIONS if self.is_paper_language else MAX_EXPRESSIONS
        # The slots of the decoder's memory are these, the entities and then the columns.
        self.built_in_labels = [*function_names, "end", "last result", "all_rows"]
        count = len(self.functions)
        self.end_slot, self.last_result_slot, self.all_rows_slot, self.close_slot = range(count, count + 4)
        self.first_number_slot = self.close_slot + MAX_EXPRESSIONS - 1
        if not self.is_paper_language:
            self.built_in_labels += [")", *(f"result {-distance}" for distance in range(2, MAX_EXPRESSIONS))]
            self.built_in_labels += [f"[{number:g}]" for number in IMPLIED_NUMBERS]
        else:
            self.close_slot = -1
        self.built_in_slot_count = len(self.built_in_labels)
        # The codes of each choice feature. Code 0 means no feature.
        sizes = {"rows": 7, "cells": 7, "match": 15, "named": 4, "reuse": 5, "header": 9, "trigger": 4, "score": 4}
        sizes |= {"cue": 4, "year": 4, "stage": 3 * count + self.max_expressions, "unused": 9, "last_result": 14}
        if not self.is_paper_language:
            sizes |= {
                "stage": sizes["stage"] + 1,
                "loose_header": 3,
                "entity_reuse": 2,
                "variable": 2 * RESULT_KIND_COUNT,
            }
            sizes |= {"stack": MAX_STACK_CODE * RESULT_KIND_COUNT, "producer": count}
        *offsets, self.feature_code_count = accumulate(sizes.values(), initial=1)
        self.feature_offsets = dict(zip(sizes, offsets, strict=True))
        labels: dict[str, Iterable[object]] = {name: range(size) for name, size in sizes.items()}
        labels["stage"] = [*product(range(3), function_names), *range(sizes["stage"] - 3 * count)]
        labels |= {"producer": function_names} if "producer" in labels else {}
        # They identify a code in another vocabulary.
        self.code_labels = [None, *((name, label) for name, group in labels.items() for label in group)]

    @classmethod
    def from_language(cls, is_paper_language: bool = False) -> Self:
        """Return the vocabulary of a new model."""
        return cls(list(PAPER_FUNCTIONS if is_paper_language else FUNCTIONS), list(WORD_CLASSES))

    @classmethod
    def from_stored(cls, stored: Mapping[str, Sequence[str]] | None) -> Self:
        """The inverse of `to_stored`. None is the vocabulary of format 1."""
        names = FORMAT_1_VOCABULARY if stored is None else stored
        return cls(names["functions"], names["word_classes"])

    def to_stored(self) -> dict[str, list[str]]:
        return {"functions": [function.name for function in self.functions], "word_classes": list(self.word_classes)}
