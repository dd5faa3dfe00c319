"""Updates a copy of a model on taught programs, so that it also writes them for paraphrases."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import torch

from agents.mapo.data.corpus import Example, ExampleBuilder
from agents.mapo.data.synthetic import generate_table_questions
from agents.mapo.inference.model import ParserModel
from agents.mapo.models.batches import QuestionBatch
from agents.mapo.models.decoding import score_programs
from agents.mapo.models.encoder_decoder import NeuralSymbolicMachine
from agents.mapo.synthesis.alignment import find_program_leaf
from agents.mapo.synthesis.grammar import GrammarNode, create_root_node
from agents.mapo.teaching.corrections import ProgramCorrection
from engine.tables.model.table import Table

# The newest corrections that are trained on. Older ones still answer their own questions.
MAX_TRAINED_CORRECTIONS = 12
REPLAY_QUESTION_COUNT, REPLAY_ROW_COUNT, REPLAY_COLUMN_COUNT = 12, 40, 20
MAX_UPDATE_STEPS, STEP_LENGTH = 8, 0.05
# A program needs no further update at this log probability.
TARGET_LOG_PROBABILITY = -0.1


class BufferEntry(NamedTuple):
    """A question of the memory buffer, and its program."""

    feedback: ProgramCorrection
    example: Example
    leaf: GrammarNode


def update_policy(
    model: ParserModel, builder: ExampleBuilder, feedback_items: Sequence[ProgramCorrection]
) -> tuple[ParserModel, list[ProgramCorrection]]:
    """Return a copy of `model` trained on the `feedback_items` that its grammar can write, and those items."""
    if not (taught := _build_entries(builder, feedback_items[-MAX_TRAINED_CORRECTIONS:])):
        return model, []
    table = _sample_table(builder.table_index.table)
    questions = generate_table_questions(["data"], lambda _: table, REPLAY_QUESTION_COUNT)
    replayed = _build_entries(
        ExampleBuilder(table, model.text_encoder, model.vocabulary),
        [ProgramCorrection(question.text, question.program) for question in questions],
    )
    ensemble = deepcopy(model.ensemble)
    for network in ensemble:
        _train_network(network, taught, replayed)
    return replace(model, ensemble=ensemble), [entry.feedback for entry in taught]


def _sample_table(table: Table) -> Table:
    headers = [column.header for column in table.columns[:REPLAY_COLUMN_COUNT]]
    rows = range(0, table.length, max(1, table.length // REPLAY_ROW_COUNT))
    return Table.from_rows(headers, (table.get_row(row)[:REPLAY_COLUMN_COUNT] for row in rows))


def _build_entries(builder: ExampleBuilder, feedback_items: Sequence[ProgramCorrection]) -> list[BufferEntry]:
    examples = builder.build_examples([feedback.question for feedback in feedback_items]) if feedback_items else []
    return [
        BufferEntry(feedback, example, leaf)
        for example, feedback in zip(examples, feedback_items, strict=True)
        if (leaf := find_program_leaf(create_root_node(example.problem), example.problem, feedback.program))
    ]


def _train_network(network: NeuralSymbolicMachine, taught: list[BufferEntry], replayed: list[BufferEntry]) -> None:
    """Raise the probabilities of `taught`, and restore any probability that `replayed` loses."""
    entries = taught + replayed
    batch = QuestionBatch.from_inputs([entry.example.inputs for entry in entries], network.device)
    parameters, targets = list(network.parameters()), None
    for _ in range(MAX_UPDATE_STEPS):
        scores = score_programs(network, network.encode_questions(batch), [[entry.leaf] for entry in entries])
        if targets is None:
            targets = scores.detach().clamp(max=TARGET_LOG_PROBABILITY)
            targets[: len(taught)] = TARGET_LOG_PROBABILITY
        if (shortfalls := (targets - scores).relu()).max() < 0.1:
            break
        gradients = torch.autograd.grad(shortfalls.sum(), parameters, materialize_grads=True)
        norm = torch.nn.utils.get_total_norm(gradients)
        length = min(STEP_LENGTH, 1.5 * float((shortfalls.detach() + 0.1 * (shortfalls > 0)).sum() / norm))
        with torch.no_grad():
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter.sub_(length / norm * gradient)
