"""Questions with their tables, converted to examples on first access."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from compression import zstd
from functools import partial
from pathlib import PurePath
from typing import NamedTuple, Self

import numpy as np

from agents.mapo.encoding.column_features import ColumnEncoder
from agents.mapo.encoding.features import EncoderInputs, build_encoder_inputs
from agents.mapo.encoding.text_encoder import TextEncoder
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.synthesis.vocabulary import Vocabulary
from agents.mapo.text.coded_values import WordSimilarities
from agents.mapo.text.column_retrieval import retrieve_columns
from agents.mapo.text.identifiers import split_compounds, split_identifier
from agents.mapo.text.table_index import TableIndex
from agents.mapo.text.tokenization import Word, tokenize_question
from agents.mapo.text.user_links import UserLink
from engine.tables.datasets.wtq import Question
from engine.tables.model.table import Table

# A table's questions are encoded in fixed groups: rounding depends on the group, and a resumed run must not differ.
ENCODING_GROUP_SIZE = 24
_NO_LINKS = np.zeros(0, np.float16)


class Example(NamedTuple):
    """The input of the network for one question."""

    problem: SynthesisProblem
    inputs: EncoderInputs


class ExampleBuilder:
    """Converts questions about one table to examples, both for training and for inference."""

    def __init__(
        self,
        table: Table,
        encoder: TextEncoder,
        vocabulary: Vocabulary,
        title: str = "",
        links: Sequence[UserLink] = (),
    ) -> None:
        """`title` is the table's name, such as "penguins.csv". A question may use its words for the rows."""
        split_words = partial(split_compounds, get_word_rank=encoder.get_word_rank)
        self.table_index, self.links = TableIndex(table, str if vocabulary.is_paper_language else split_words), links
        self._encoder, self._vocabulary = encoder, vocabulary
        self._title = " ".join(re.findall(r"[^\W\d]{2,}", split_identifier(PurePath(title).stem))).lower()
        self._columns = ColumnEncoder(self.table_index, encoder)
        if self._columns.is_wide:
            self._header_vectors = np.array(list(map(encoder.embed_statically, self.table_index.headers)))
        else:
            self._columns.get_vectors(0)

    def build_examples(self, questions: Sequence[str]) -> list[Example]:
        problems = list(map(self._build_problem, questions))
        return list(map(Example, problems, build_encoder_inputs(problems, self._columns, self._encoder), strict=True))

    def _build_problem(self, question: str) -> SynthesisProblem:
        words, table_index = tokenize_question(question), self.table_index
        if self._columns.is_wide:
            vectors = np.array([self._encoder.embed_statically(word.text) * (not word.is_stop_word) for word in words])
            table_index = retrieve_columns(table_index, words, (self._header_vectors @ vectors.T).max(1), self.links)
        similarities = None if self._vocabulary.is_paper_language else self._compute_similarities(table_index, words)
        return SynthesisProblem(table_index, question, self._vocabulary, similarities, self._title, self.links)

    def _compute_similarities(self, table_index: TableIndex, words: Sequence[Word]) -> WordSimilarities:
        vectors = np.zeros((self._encoder.embedding_size, len(words)), np.float32)
        for index, word in enumerate(words):
            if word.text.isalpha() and not word.is_stop_word:
                vectors[:, index] = self._encoder.encode_phrase(word.text)
        title = self._encoder.encode_phrase(self._title) @ vectors if self._title else np.zeros(len(words))
        similarities = WordSimilarities({}, {}, {}, title)
        for index in table_index.source_indices:
            summary, categories, _ = self._columns.get_vectors(index)
            similarities.headers[index], similarities.samples[index] = summary[:, 1].astype(np.float32) @ vectors
            similarities.categories[index] = categories.astype(np.float32) @ vectors
        return similarities


class CompressedExample(NamedTuple):
    """An example without its link features, which are its largest array and mostly zeros, and those compressed."""

    example: Example
    link_shape: tuple[int, ...]
    link_bytes: bytes

    @classmethod
    def from_example(cls, example: Example) -> Self:
        links = example.inputs.link_features
        inputs = example.inputs._replace(link_features=_NO_LINKS)
        return cls(Example(example.problem, inputs), links.shape, zstd.compress(links.tobytes()))

    def to_example(self) -> Example:
        links = np.frombuffer(zstd.decompress(self.link_bytes), _NO_LINKS.dtype).reshape(self.link_shape)
        return Example(self.example.problem, self.example.inputs._replace(link_features=links))


class Corpus:
    def __init__(
        self,
        questions: Sequence[Question],
        load_table: Callable[[str], Table],
        encoder: TextEncoder,
        vocabulary: Vocabulary,
    ) -> None:
        self.questions = questions
        self._load_table, self._encoder, self._vocabulary = load_table, encoder, vocabulary
        self._by_table: dict[str, list[int]] = defaultdict(list)
        for index, question in enumerate(questions):
            self._by_table[question.table].append(index)
        self._builders: dict[str, ExampleBuilder] = {}
        self._examples: dict[int, CompressedExample] = {}

    def __len__(self) -> int:
        return len(self.questions)

    def __getitem__(self, index: int) -> Example:
        if index not in self._examples:
            name = self.questions[index].table
            if name not in self._builders:
                self._builders[name] = ExampleBuilder(self._load_table(name), self._encoder, self._vocabulary, name)
            start = self._by_table[name].index(index) // ENCODING_GROUP_SIZE * ENCODING_GROUP_SIZE
            group = self._by_table[name][start : start + ENCODING_GROUP_SIZE]
            examples = self._builders[name].build_examples([self.questions[member].text for member in group])
            self._examples.update(zip(group, map(CompressedExample.from_example, examples), strict=True))
            if all(member in self._examples for member in self._by_table[name]):
                del self._builders[name]
        return self._examples[index].to_example()
