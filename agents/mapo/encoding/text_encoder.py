"""A frozen BERT sentence encoder with its tokenizer, which provides the parser's word embeddings."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer

from agents.mapo.encoding.bert import ARCHITECTURE, Bert
from engine.errors import InputError

# Texts are concatenated, up to this many tokens per forward pass, so that none needs padding.
MAX_TOKENS_PER_PASS = 320
MAX_PHRASE_TOKENS, MAX_CACHED_PHRASES = 12, 30_000


class EncoderOutput(NamedTuple):
    """The tokens of one text."""

    # Each token's id, and its segment: -1 for [CLS] and [SEP].
    tokens: np.ndarray
    # (tokens, static or contextual, embedding size)
    vectors: np.ndarray


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


def pool_tokens(output: EncoderOutput) -> np.ndarray:
    """Return a text's static and contextual unit vectors."""
    return normalize_vectors(np.stack([output.vectors[1:-1, 0].sum(0), output.vectors[:, 1].mean(0)]))


class TextEncoder:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.encode_phrase = lru_cache(MAX_CACHED_PHRASES)(self._encode_phrase)
        try:
            config = dict(json.loads((directory / "config.json").read_bytes()))
            _check_architecture(config, directory)
            self._bert = Bert(config, load_file(directory / "model.safetensors"))
            self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json")).compile()
            self._start_id, self._end_id = self._tokenizer.encode("", padding=None).ids
            self.embedding_size: int = self._bert([[self._start_id]]).shape[-1]
            last_weight = self._bert.layers[-1].get_parameter("output.weight")
        except (SafetensorError, ValueError, LookupError, TypeError, RuntimeError) as error:
            raise InputError(f"{directory} does not hold a whole BERT encoder: {error}.") from error
        self.fingerprint = hashlib.sha256(last_weight.numpy().tobytes()).hexdigest()[:16]

    def get_network(self, device: torch.device) -> Bert:
        """Return the frozen network, or a copy of it if `device` is not the CPU."""
        return self._bert if device.type == "cpu" else deepcopy(self._bert).to(device)

    def verify_fingerprint(self, fingerprint: str) -> None:
        """Raise InputError unless `fingerprint` is this encoder's: a model is valid only with its own encoder."""
        if fingerprint != self.fingerprint:
            raise InputError(f"The text encoder in {self._directory} is not the one that this model was trained with.")

    def encode_texts(self, texts: Sequence[Sequence[str]], max_tokens: int) -> list[EncoderOutput]:
        """Each of `texts` is a list of segments, and is truncated to `max_tokens` including [CLS] and [SEP]."""
        tokens = [
            [(self._start_id, -1), *self._tokenize_segments(segments)[: max_tokens - 2], (self._end_id, -1)]
            for segments in texts
        ]
        token_ids = [[token_id for token_id, _ in text] for text in tokens]
        vectors = [*self._bert(group).split(list(map(len, group))) for group in _group_texts(token_ids)]
        return [EncoderOutput(np.array(text), rows.numpy()) for text, rows in zip(tokens, vectors, strict=True)]

    def _encode_phrase(self, phrase: str) -> np.ndarray:
        """Return a contextual unit vector. `phrase` has a pass of its own, so the cache's history changes no bit."""
        return pool_tokens(self.encode_texts([[phrase]], MAX_PHRASE_TOKENS)[0])[1]

    def get_word_rank(self, word: str) -> int | None:
        """Return the id of `word` if it is one token. BERT's ids are in order of frequency."""
        return self._tokenizer.token_to_id(word)

    def embed_statically(self, text: str) -> np.ndarray:
        """Return the unit vector of the sum of the input embeddings of `text`, which needs no forward pass."""
        token_ids = [token_id for token_id, _ in self._tokenize_segments([text])]
        return normalize_vectors(self._bert.word_embeddings.weight.numpy()[token_ids].sum(0))

    def _tokenize_segments(self, segments: Sequence[str]) -> list[tuple[int, int]]:
        encodings = (self._tokenizer.encode(segment, add_special_tokens=False, padding=None) for segment in segments)
        return [(token_id, index) for index, encoding in enumerate(encodings) for token_id in encoding.ids]


def _check_architecture(config: dict[str, object], directory: Path) -> None:
    for key, supported in ARCHITECTURE.items():
        if config.get(key, supported) != supported:
            raise InputError(
                f"The text encoder in {directory} has {key} {config[key]!r} in its config.json, "
                f"but only {supported!r} is supported."
            )


def _group_texts(texts: list[list[int]]) -> Iterator[list[list[int]]]:
    start = token_count = 0
    for index, text in enumerate(texts):
        if token_count and token_count + len(text) > MAX_TOKENS_PER_PASS:
            yield texts[start:index]
            start, token_count = index, 0
        token_count += len(text)
    if texts:
        yield texts[start:]
