"""A tiny BERT with random weights, so that the learner's tests need no download."""

import json
import re
import string

import numpy as np
from safetensors.numpy import save_file

from engine.tables.datasets.samples import SAMPLE_QUESTIONS_PATH

EMBEDDING_SIZE = 32


def write_encoder(directory, seed=0):
    directory.mkdir(parents=True, exist_ok=True)
    words = sorted(set(re.findall("[a-z]{2,}", SAMPLE_QUESTIONS_PATH.read_text("utf-8").lower())))
    letters = string.ascii_lowercase + string.digits
    tokens = ["[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{letter}" for letter in letters), *words]
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: index for index, token in enumerate(tokens)},
        },
    }
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer))
    config = {"num_hidden_layers": 1, "num_attention_heads": 2, "hidden_size": EMBEDDING_SIZE, "layer_norm_eps": 1e-12}
    (directory / "config.json").write_text(json.dumps(config))

    rng = np.random.default_rng(seed)
    weights = {
        f"embeddings.{part}_embeddings.weight": rng.normal(0, std, (row_count, EMBEDDING_SIZE))
        for part, row_count, std in (("word", len(tokens), 1), ("position", 512, 0.1), ("token_type", 2, 0.1))
    }
    layer = "encoder.layer.0."
    for name in ("embeddings", layer + "attention.output", layer + "output"):
        weights |= {
            f"{name}.LayerNorm.weight": np.ones(EMBEDDING_SIZE),
            f"{name}.LayerNorm.bias": np.zeros(EMBEDDING_SIZE),
        }
    attention = [f"attention.self.{part}" for part in ("query", "key", "value")]
    for name in (*attention, "attention.output.dense", "intermediate.dense", "output.dense"):
        weights[f"{layer}{name}.weight"] = rng.normal(0, 0.05, (EMBEDDING_SIZE, EMBEDDING_SIZE))
        weights[f"{layer}{name}.bias"] = np.zeros(EMBEDDING_SIZE)
    save_file({name: weight.astype(np.float32) for name, weight in weights.items()}, directory / "model.safetensors")
    return directory
