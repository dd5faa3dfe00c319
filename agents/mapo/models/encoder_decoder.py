"""The neural symbolic machine: a question encoder, and an LSTM decoder that points into a memory of slots."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from agents.mapo.encoding.features import BASE_WORD_FEATURE_COUNT, SLOT_FEATURE_COUNT
from agents.mapo.encoding.link_features import LINK_FEATURE_COUNT
from agents.mapo.encoding.text_encoder import TextEncoder
from agents.mapo.models.batches import NodeBatch, QuestionBatch
from agents.mapo.models.coverage import CoverageClassifier
from agents.mapo.models.encoder_adapter import EncoderAdapter
from agents.mapo.models.layers import OUTPUT_GAIN, AttentionBlock, PaddingLayout, SeededDropout, create_lstm_cell
from agents.mapo.settings import ATTENTION_HEAD_COUNT
from agents.mapo.synthesis.options import OPTION_SIZE
from agents.mapo.synthesis.vocabulary import Vocabulary
from agents.modules import create_linear, create_parameter

ENCODER_LAYER_COUNT, MAX_RELATIVE_POSITION, LINK_HIDDEN_SIZE, MENTION_HIDDEN_SIZE = 2, 6, 16, 32
MASKED_LOGIT = -1e9

# The hidden state and the cell state.
type LstmState = tuple[Tensor, Tensor]


class EncodedQuestions(NamedTuple):
    # (questions, heads, words, head size)
    keys: Tensor
    values: Tensor
    padding_bias: Tensor
    # (questions, built-in slots + entities + columns, hidden size)
    memory: Tensor
    # What attention to a word adds to each slot's logit: (questions, heads x words, slots).
    pointer_logits: Tensor
    question_embedding: Tensor


class NeuralSymbolicMachine(nn.Module):
    def __init__(
        self,
        vocabulary: Vocabulary,
        hidden_size: int,
        embedding_size: int,
        rng: np.random.Generator,
        device: torch.device,
        adapter: EncoderAdapter | None = None,
    ) -> None:
        """`embedding_size` is that of the text encoder. Reordering the layers changes the weights that a seed gives."""
        super().__init__()
        self.hidden_size, self.device = hidden_size, device
        self._embedding_scale = math.sqrt(embedding_size) / 2
        size, code_count = hidden_size, vocabulary.feature_code_count
        word_feature_count = BASE_WORD_FEATURE_COUNT + len(vocabulary.word_classes)
        self.dropout, self.norm = SeededDropout(device), nn.LayerNorm(size, elementwise_affine=False)

        self.word_input = create_linear(2 * embedding_size, size, rng)
        self.word_feature_input = create_linear(word_feature_count + 2 * LINK_FEATURE_COUNT, size, rng)
        self.word_slot_input = create_linear(size, size, rng)
        self.word_convolution = create_linear(3 * size, size, rng)
        self.column_input = create_linear(2 * embedding_size, size, rng)
        self.slot_feature_input = create_linear(SLOT_FEATURE_COUNT + LINK_FEATURE_COUNT, size, rng)
        self.mention_hidden = create_linear(2 * embedding_size, MENTION_HIDDEN_SIZE, rng)
        self.mention_output = create_linear(MENTION_HIDDEN_SIZE, 1, rng)
        self.link_hidden = create_linear(LINK_FEATURE_COUNT, LINK_HIDDEN_SIZE, rng)
        self.link_output = create_linear(LINK_HIDDEN_SIZE, 2 * ATTENTION_HEAD_COUNT + 1, rng)

        self.decoder_keys = create_linear(size, 2 * size, rng)
        self.decoder_start = create_linear(size, size, rng)
        self.lstm = create_lstm_cell(size, rng)
        self.decoder_query = create_linear(size, size, rng)
        self.decoder_hidden = create_linear(2 * size, 2 * size, rng)
        self.decoder_output = create_linear(2 * size, size + ATTENTION_HEAD_COUNT + code_count, rng, OUTPUT_GAIN)

        self.word_blocks = nn.ModuleList(AttentionBlock(size, self.dropout, rng) for _ in range(ENCODER_LAYER_COUNT))
        self.slot_block = AttentionBlock(size, self.dropout, rng)
        self.built_in_slots = create_parameter((vocabulary.built_in_slot_count, size), 1.0, rng)
        codes = create_parameter((code_count, size), 0.3, rng)
        self.feature_embedding = nn.EmbeddingBag.from_pretrained(codes, freeze=False, mode="sum")
        position_shape = ENCODER_LAYER_COUNT, 2 * MAX_RELATIVE_POSITION + 1, ATTENTION_HEAD_COUNT
        self.position_bias = create_parameter(position_shape, 0.1, rng)
        self.used_word_bias = create_parameter((ATTENTION_HEAD_COUNT,), 0.1, rng)
        function_count = len(vocabulary.functions)
        self.coverage = CoverageClassifier(embedding_size, word_feature_count, function_count, self.dropout, rng)
        self.adapter = adapter
        self.to(device)

    def optimize_for_inference(self) -> None:
        """Store the weight matrices in column-major order, which is faster for the few rows of one question."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.LSTMCell):
                for parameter in layer.parameters():
                    parameter.data = parameter.data.t().contiguous().t()

    def to_tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def encode_questions(self, batch: QuestionBatch) -> EncodedQuestions:
        word_layout, slot_layout = PaddingLayout.from_mask(batch.word_mask), PaddingLayout.from_mask(batch.slot_mask)
        padding = (~batch.word_mask * MASKED_LOGIT)[:, None, None]
        link_outputs = 3 * self.link_output(self.link_hidden(batch.link_features).relu())
        slot_bias, pointers, link_logits = link_outputs.split([ATTENTION_HEAD_COUNT, ATTENTION_HEAD_COUNT, 1], -1)

        slots = self._embed_slots(batch, slot_layout)
        words = self._embed_words(batch, word_layout, slot_layout.to_padded(slots), link_logits[..., 0])
        positions = torch.arange(word_layout.max_length, device=self.device)
        distances = (positions - positions[:, None]).clamp(-MAX_RELATIVE_POSITION, MAX_RELATIVE_POSITION)
        for block, position_bias in zip(self.word_blocks, self.position_bias, strict=True):
            bias = 5 * position_bias[distances + MAX_RELATIVE_POSITION].permute(2, 0, 1) + padding
            words = block(words, word_layout, words, word_layout, bias)
        bias = slot_bias.permute(0, 3, 1, 2) + padding
        slots = self.norm(self.slot_block(self.dropout(slots), slot_layout, words, word_layout, bias))

        words = self.norm(words)
        keys, values = word_layout.split_heads(self.decoder_keys(self.dropout(words)), self.hidden_size).chunk(2, 1)
        memory = torch.cat([self.built_in_slots.expand(len(keys), -1, -1), slot_layout.to_padded(slots)], 1)
        pointers = functional.pad(pointers.permute(0, 3, 2, 1).flatten(1, 2), (len(self.built_in_slots), 0))
        mean_words = word_layout.to_padded(words).sum(1) / batch.word_mask.sum(1, keepdim=True)
        return EncodedQuestions(keys, values, padding, memory, pointers, self.decoder_start(mean_words))

    def _embed_slots(self, batch: QuestionBatch, layout: PaddingLayout) -> Tensor:
        columns = self.column_input(self.dropout(batch.column_vectors.flatten(1) * self._embedding_scale))
        # Whole columns are dropped too, so that a training table is not recognized by its headers.
        columns = columns * self.dropout(columns.new_ones(len(columns), 1)).sign()
        features = torch.cat([batch.slot_features, layout.to_flat(batch.link_features.amax(2).relu())], 1)
        return self.slot_feature_input(features) + functional.pad(columns, (0, 0, 1, 0))[batch.slot_column_indices]

    def _embed_words(self, batch: QuestionBatch, layout: PaddingLayout, slots: Tensor, link_logits: Tensor) -> Tensor:
        # Each word attends to the slots that it mentions. The extra logit of 0 lets it attend to none.
        link_logits = link_logits + (~batch.slot_mask * MASKED_LOGIT)[..., None]
        attention = functional.pad(link_logits, (0, 0, 1, 0)).softmax(1)[:, 1:]
        links = batch.link_features
        pooled_links = torch.cat([links.amax(1).relu(), links.sum(1) / batch.slot_mask.sum(1)[:, None, None]], 2)
        vectors = self.adapter(batch) if self.adapter else batch.word_vectors
        words = self.word_input(self.dropout(vectors * self._embedding_scale))
        words = words + self.word_feature_input(torch.cat([batch.word_features, layout.to_flat(pooled_links)], 1))
        words = self.dropout(words + self.word_slot_input(layout.to_flat(attention.mT @ slots)))
        windows = functional.pad(layout.to_padded(self.norm(words)), (0, 0, 1, 1)).unfold(1, 3, 1).flatten(2)
        return words + self.dropout(self.word_convolution(layout.to_flat(windows)).relu())

    def compute_mention_logits(self, batch: QuestionBatch) -> Tensor:
        """Return each word's logit of mentioning a cell. It ignores the table, so it detects names that are absent."""
        return self.mention_output(self.mention_hidden(batch.word_vectors * self._embedding_scale).relu())[:, 0]

    def get_initial_state(self, encoded: EncodedQuestions) -> LstmState:
        return encoded.question_embedding.tanh(), encoded.question_embedding

    def embed_nodes(self, encoded: EncodedQuestions, nodes: NodeBatch) -> Tensor:
        """Return the LSTM's input for each node: the embeddings of its last token and of that token's features."""
        slot_indices = nodes.question_indices * encoded.memory.shape[1] + nodes.decoder_inputs[:, 0]
        tokens = encoded.memory.flatten(0, 1).index_select(0, slot_indices)
        return self.dropout(tokens + self.feature_embedding(nodes.decoder_inputs[:, 1:]))

    def compute_next_state(self, inputs: Tensor, state: LstmState, parent_indices: Tensor) -> LstmState:
        """Advance the rows `parent_indices` of `state`, each by one row of `inputs`."""
        return self.lstm(inputs, tuple(part.index_select(0, parent_indices) for part in state))

    def compute_log_probabilities(self, encoded: EncodedQuestions, nodes: NodeBatch, hidden: Tensor) -> Tensor:
        """Return the log probability of each option at its node."""
        question_count, _, word_count, head_size = encoded.keys.shape
        padded_indices = nodes.question_indices * nodes.max_node_count + nodes.node_positions
        layout = PaddingLayout(padded_indices, question_count, nodes.max_node_count)
        used_words = layout.to_padded(nodes.used_word_flags[:, :word_count].float())
        word_query = layout.split_heads(self.decoder_query(hidden) / math.sqrt(head_size), self.hidden_size)
        used_word_bias = 5 * self.used_word_bias[:, None, None] * used_words[:, None]
        attention = (word_query @ encoded.keys.mT + used_word_bias + encoded.padding_bias).softmax(-1)
        context = layout.merge_heads(attention @ encoded.values)

        outputs = self.decoder_output(self.dropout(self.decoder_hidden(torch.cat([hidden, context], 1)).relu()))
        sizes = [self.hidden_size, ATTENTION_HEAD_COUNT, self.feature_embedding.num_embeddings]
        slot_query, head_gates, code_logits = outputs.split(sizes, 1)
        gated_attention = (attention.transpose(1, 2) * layout.to_padded(1 + head_gates)[..., None]).flatten(2)
        memory_logits = layout.to_padded(slot_query * 2 / math.sqrt(self.hidden_size)) @ encoded.memory.mT
        slot_logits = layout.to_flat(gated_attention @ encoded.pointer_logits + memory_logits)

        # An option's logit is that of its slot plus those of its feature codes.
        scores, node_indices = torch.cat([slot_logits, code_logits], 1), nodes.option_node_indices
        code_offsets = functional.pad(torch.full((OPTION_SIZE - 1,), slot_logits.shape[1], device=self.device), (1, 0))
        score_indices = node_indices[:, None] * scores.shape[1] + nodes.options + code_offsets
        logits = scores.flatten().index_select(0, score_indices.flatten()).view(score_indices.shape).sum(1)
        return logits - compute_grouped_logsumexp(logits, node_indices, len(hidden)).index_select(0, node_indices)


def create_network(
    vocabulary: Vocabulary,
    hidden_size: int,
    encoder: TextEncoder,
    tuned_layer_count: int,
    rng: np.random.Generator,
    device: torch.device,
) -> NeuralSymbolicMachine:
    adapter = EncoderAdapter(encoder.get_network(device), tuned_layer_count, rng) if tuned_layer_count else None
    return NeuralSymbolicMachine(vocabulary, hidden_size, encoder.embedding_size, rng, device, adapter)


def compute_grouped_logsumexp(values: Tensor, groups: Tensor, group_count: int) -> Tensor:
    maxima = values.new_full((group_count,), MASKED_LOGIT).scatter_reduce(0, groups, values.detach(), "amax")
    sums = values.new_zeros(group_count).index_add(0, groups, (values - maxima[groups]).exp())
    return maxima + sums.clamp(min=1e-30).log()
