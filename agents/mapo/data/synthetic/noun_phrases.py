"""English phrases for the rows that some conditions keep."""

from random import Random
from typing import cast

from agents.mapo.data.synthetic.conditions import Condition, PhraseForm
from agents.mapo.data.synthetic.fields import Schema
from agents.mapo.data.synthetic.templates import (
    UnavailableError,
    conjugate_predicate,
    load_asset,
    pluralize_noun,
    singularize_noun,
)

# Private-use characters that follow the phrase of the first condition, the second, and so on.
POSITION_MARKERS = "\ue000\ue001\ue002\ue003\ue004"
# Surrounds an auxiliary verb that moves to the start of the question.
AUXILIARY_MARKER = "\ue005"
GENERIC_SUBJECTS, GENERIC_SUBJECT_PROBABILITY = ("row", "record", "entry"), 0.08
_FORM_WEIGHTS: dict[PhraseForm, float] = {"noun": 12, "adjective": 6, "preposition": 8, "predicate": 4, "clause": 1}
_PREDICATE_FORMS: dict[PhraseForm, float] = {"predicate": 24, "adjective": 6, "noun": 12}
_SINGULAR_NOUNS = {"women": "woman", "men": "man", "people": "person"}


class RowDescriber:
    def __init__(self, schema: Schema, rng: Random) -> None:
        self._rng = rng
        is_generic = rng.random() < GENERIC_SUBJECT_PROBABILITY
        self._subject = rng.choice(GENERIC_SUBJECTS if is_generic else [schema.subjects[0], *schema.subjects])

    def get_subject(self, is_singular: bool) -> str:
        return self._subject if is_singular else pluralize_noun(self._subject)

    def describe_rows(self, conditions: list[Condition], is_singular: bool, markers: str) -> str:
        """Return a phrase such as "female employees in Sales who earn over 5000"."""
        phrases: dict[PhraseForm, list[str]] = {form: [] for form in _FORM_WEIGHTS}
        for index, condition in enumerate(conditions):
            forms = {form: weight for form, weight in _FORM_WEIGHTS.items() if form != "noun" or not phrases["noun"]}
            form, phrase = self._sample_any_form(condition, forms)
            if form == "noun" and is_singular:
                phrase = _SINGULAR_NOUNS.get(phrase) or singularize_noun(phrase)
            phrases[form].append(phrase + markers[index : index + 1])
        words = [*phrases["adjective"], *(phrases["noun"] or [self.get_subject(is_singular)])]
        for index, phrase in enumerate(phrases["preposition"]):
            words.append(f"and {phrase}" if index and self._rng.random() < 0.3 else phrase)
        if predicates := [conjugate_predicate(phrase, is_singular) for phrase in phrases["predicate"]]:
            words += [self._rng.choice(["that", "that", "who", "which"]), " and ".join(predicates)]
        if clauses := phrases["clause"]:
            words += [self._rng.choice(["where", "where the", "whose", "for which the"]), " and ".join(clauses)]
        return " ".join(words)

    def describe_scope(self, conditions: list[Condition], markers: str) -> str:
        """Return an adverbial phrase such as "in Sales" or "among women", or "" for no conditions."""
        if not conditions:
            return ""
        if self._rng.random() < 0.5:
            form: PhraseForm = "clause" if self._rng.random() < 0.15 else "preposition"
            try:
                phrases = [
                    condition.sample_phrase(form, self._rng) + markers[index : index + 1]
                    for index, condition in enumerate(conditions)
                ]
            except UnavailableError:
                pass
            else:
                if form == "clause":
                    return f"{self._rng.choice(['where', 'when', 'when the', 'if'])} {' and '.join(phrases)}"
                return " ".join(phrases)
        preposition = self._rng.choice(["for", "for", "for", "among", "among", "of", "for the", "across", "for all"])
        return f"{preposition} {self.describe_rows(conditions, False, markers)}"

    def describe_condition(self, condition: Condition, form: str) -> str:
        """`form` is a `PhraseForm`, or another form of a condition's slot in `assets/synthetic/README.md`."""
        if form == "bind":
            return ""
        if form in ("column", "blank", "present"):
            return condition.field.sample_noun(self._rng)
        if form in ("rows", "row"):
            return self.describe_rows([condition], form == "row", "")
        if form in ("inverted", "inverts"):
            return _invert_predicate(self._sample_predicate(condition), form == "inverts")
        if form == "scope":
            return self.describe_scope([condition], "")
        if form in ("do", "does"):
            return conjugate_predicate(self._sample_predicate(condition), form == "does")
        if form == "rate":
            if condition.section != "yes":
                raise UnavailableError
            return condition.field.sample_word(form, "high", self._rng, "")
        if form == "label" and condition.field_phrases:
            form = "noun"
        return condition.sample_phrase(cast("PhraseForm", form), self._rng)

    def _sample_predicate(self, condition: Condition) -> str:
        form, phrase = self._sample_any_form(condition, _PREDICATE_FORMS)
        return phrase if form == "predicate" else f"{self._rng.choice(['are', 'are', 'were'])} {phrase}"

    def _sample_any_form(self, condition: Condition, forms: dict[PhraseForm, float]) -> tuple[PhraseForm, str]:
        for form in self._rng.choices(list(forms), list(forms.values()), k=8):
            try:
                return form, condition.sample_phrase(form, self._rng)
            except UnavailableError:
                continue
        raise UnavailableError


def _invert_predicate(predicate: str, is_singular: bool) -> str:
    """Return the predicate of a yes/no question, after its marked auxiliary: "does" and "smoke" for "smoke~"."""
    verb, _, rest = predicate.partition(" ")
    if verb in ("are", "were", "do"):
        auxiliary = conjugate_predicate(verb, is_singular)
    elif verb.endswith("~") or verb == "have":
        auxiliary, rest = conjugate_predicate("do", is_singular), conjugate_predicate(predicate, False)
    elif base_verb := load_asset("vocabulary")["base_verbs"].get(verb):
        auxiliary, rest = "did", f"{base_verb} {rest}"
    else:
        raise UnavailableError
    return f"{AUXILIARY_MARKER}{auxiliary}{AUXILIARY_MARKER}{rest}"
