from hypothesis import assume, given
from hypothesis import strategies as st

from agents.mapo.synthesis.grammar import create_root_node
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.synthesis.vocabulary import Vocabulary
from engine.errors import InputError
from engine.tables.language.interpreter import run_program
from tests.agents.mapo.staff_table import STAFF

WORDS = "who how many male york new or and after 1990 may 8 -40 $900 a-2 not than wins 3rd 1990s 1/2/2001 é 東京 ? ."
VOCABULARIES = Vocabulary.from_language(), Vocabulary.from_language(is_paper_language=True)


@st.composite
def generate_leaves(draw):
    """Return a problem for a random question, and the leaf of a random program."""
    words = draw(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=8))
    try:
        problem = SynthesisProblem(STAFF, " ".join(words), draw(st.sampled_from(VOCABULARIES)))
    except InputError:
        assume(False)
    node, rng = create_root_node(problem), draw(st.randoms(use_true_random=False))
    while node.options:
        # With so many functions, a uniform choice would rarely use the last result and end.
        preferred = [
            slot for slot in node.slots if slot in (problem.vocabulary.end_slot, problem.vocabulary.last_result_slot)
        ]
        slot = rng.choice(preferred if preferred and rng.random() < 0.7 else node.slots)
        node = node.get_child(problem, node.slots.index(slot))
    assume(node.is_complete)
    return problem, node


@given(generate_leaves())
def test_leaf_has_the_same_result_as_the_interpreter(example):
    problem, leaf = example
    execution = run_program(STAFF.table, problem.format_program(leaf.prefix.program))
    assert execution.get_answer() == leaf.prefix.last_result.to_answer(STAFF.table)


@given(generate_leaves())
def test_program_uses_every_intermediate_result(example):
    problem, leaf = example
    steps = run_program(STAFF.table, problem.format_program(leaf.prefix.program)).steps
    assert {step.variable for step in steps[:-1]} <= {*step.argument_tokens for step in steps}


@given(generate_leaves())
def test_leaf_is_found_by_its_program_and_by_its_slots(example):
    problem, leaf = example
    root = create_root_node(problem)
    assert root.find_leaf_by_program(problem, leaf.prefix.program).key == leaf.key
    assert root.find_leaf_by_slots(problem, leaf.get_slot_path()).key == leaf.key
