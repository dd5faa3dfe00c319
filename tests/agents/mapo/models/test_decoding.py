import itertools

import numpy as np
import pytest
import torch

from agents.mapo.data.corpus import Corpus, ExampleBuilder
from agents.mapo.encoding.encoder_loading import load_encoder
from agents.mapo.models.batches import QuestionBatch
from agents.mapo.models.decoding import Decoder, run_beam_search, sample_programs, score_programs
from agents.mapo.models.encoder_decoder import NeuralSymbolicMachine
from agents.mapo.synthesis.grammar import create_root_node
from agents.mapo.synthesis.vocabulary import Vocabulary
from agents.mapo.training.memory_buffer import MemoryBuffer
from engine.tables.datasets.wtq import Question
from engine.tables.model.table import Table
from tests.encoders import EMBEDDING_SIZE

CPU = torch.device("cpu")
TABLE = Table.from_rows(["Name", "Points"], [["Ash", "3"], ["Elm", "5"]])
VOCABULARY = Vocabulary.from_language()


@pytest.fixture
def network():
    return NeuralSymbolicMachine(VOCABULARY, 16, EMBEDDING_SIZE, np.random.default_rng(0), CPU)


def test_scoring_matches_beam_search_in_a_different_batch(network, tiny_encoder, monkeypatch):
    monkeypatch.setattr("agents.mapo.models.decoding.MAX_BEAM_LOG_PROBABILITY_GAP", 7.0)
    examples = ExampleBuilder(TABLE, load_encoder(str(tiny_encoder)), VOCABULARY).build_examples(
        ["Who has more than 3 points, Ash or Elm?", "Total?"]
    )
    problems = [example.problem for example in examples]
    encoded = network.encode_questions(QuestionBatch.from_inputs([example.inputs for example in examples], CPU))
    hypotheses = run_beam_search(
        Decoder([network], [encoded]), problems, [create_root_node(problem) for problem in problems], 6
    )[1]
    single_encoded = network.encode_questions(QuestionBatch.from_inputs([examples[1].inputs], CPU))
    scores = score_programs(network, single_encoded, [[hypothesis.node for hypothesis in hypotheses]])
    assert len(hypotheses) == 6
    assert scores.tolist() == pytest.approx([hypothesis.log_probability for hypothesis in hypotheses], abs=1e-4)


def test_systematic_exploration_samples_each_program_once(tiny_encoder):
    vocabulary = Vocabulary.from_language(is_paper_language=True)
    network = NeuralSymbolicMachine(vocabulary, 16, EMBEDDING_SIZE, np.random.default_rng(0), CPU)
    table = Table.from_rows(["Name"], [["Ash"], ["Elm"]])
    corpus = Corpus(
        [Question("q", "Who?", "t", ("Elm",))], lambda name: table, load_encoder(str(tiny_encoder)), vocabulary
    )
    memory, rng, sampled_paths = MemoryBuffer(corpus, 0), np.random.default_rng(0), []
    encoded, buffer = network.encode_questions(QuestionBatch.from_inputs([corpus[0].inputs], CPU)), memory[0]
    while buffer.root.key not in memory.explored_keys:
        [end] = sample_programs(
            Decoder([network], [encoded]), [buffer.problem], [(0, buffer.root, memory.explored_keys)], rng
        )
        memory.mark_explored(end)
        sampled_paths.append(tuple(end.get_slot_path()))

    def list_terminal_paths(node):
        children = [node.get_child(buffer.problem, choice) for choice in range(len(node.slots))]
        return list(itertools.chain.from_iterable(map(list_terminal_paths, children))) or [tuple(node.get_slot_path())]

    assert len(sampled_paths) > 10
    assert sorted(sampled_paths) == sorted(list_terminal_paths(buffer.root))
