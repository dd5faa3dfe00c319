"""MAPO's memory buffers of rewarded programs, and the prefixes that exploration has exhausted."""

from array import array
from collections.abc import Sequence

import numpy as np

from agents.mapo.data.corpus import Corpus
from agents.mapo.synthesis.alignment import iterate_program_leaves
from agents.mapo.synthesis.enumeration import ProgramEnumerator
from agents.mapo.synthesis.grammar import GrammarNode, create_root_node
from agents.mapo.synthesis.problem import SynthesisProblem
from engine.runs.learner import State
from engine.tables.datasets.scoring import Target
from engine.tables.datasets.sql_conversion import convert_sql
from engine.tables.datasets.wtq import Question

# Ends each program in a checkpoint.
PROGRAM_TERMINATOR = 0xFFFF


def is_correct_program(problem: SynthesisProblem, node: GrammarNode, target: Target) -> bool:
    result = node.prefix.last_result
    # The scorer can merge distinct cells into one item, but rarely. The size limit avoids formatting long results.
    return (
        node.is_complete
        and result.size <= 2 * len(target.items)
        and target.accepts_prediction(result.to_answer(problem.table_index.table))
    )


class ProgramBuffer:
    """One question's programs, as leaves of one tree."""

    def __init__(self, problem: SynthesisProblem, question_index: int, target: Target) -> None:
        self.problem, self.target = problem, target
        self.leaves: list[GrammarNode] = []
        self.heuristic_scores: list[float] = []
        # Set if its programs were given with the question. It is then not explored, and has no heuristic scores.
        self.is_seeded = False
        self.root = create_root_node(problem, question_index)

    def __del__(self) -> None:
        # The window freezes a long run's millions of nodes out of garbage collection, so their cycles are broken here.
        self.retain_programs([])

    def __contains__(self, leaf: GrammarNode) -> bool:
        return any(leaf.key == other.key for other in self.leaves)

    def add_if_correct(self, leaf: GrammarNode | None) -> bool:
        """Add `leaf` if it is new and correct, and return whether it was added."""
        if leaf is None or leaf in self or not is_correct_program(self.problem, leaf, self.target):
            return False
        # The path is traversed again, since another sample may have added its own copy of a prefix.
        node = self.root
        for child in _list_path_nodes(leaf):
            child.parent = node
            node = node.children.setdefault(child.choice_index, child)
        self.leaves.append(node)
        self.heuristic_scores.append(0.0 if self.is_seeded else self.problem.score_program(leaf.prefix.program))
        return True

    def seed_programs(self, question: Question) -> None:
        """Add the program that `question` was generated from, or the first correct conversion of its SQL."""
        problem, self.is_seeded = self.problem, True
        for text in [question.program] if question.program else convert_sql(question.sql, problem.table_index.table):
            for leaf in () if self.leaves else iterate_program_leaves(self.root, problem, text):
                self.add_if_correct(leaf)
        self.is_seeded = bool(self.leaves or question.program)

    def retain_programs(self, indices: Sequence[int]) -> None:
        for index in set(range(len(self.leaves))).difference(indices):
            node = self.leaves[index]
            while node.parent and not node.children:
                del node.parent.children[node.choice_index]
                node = node.parent
        self.leaves = [self.leaves[index] for index in indices]
        self.heuristic_scores = [self.heuristic_scores[index] for index in indices]

    def to_bytes(self) -> bytes:
        return array(
            "H", [slot for leaf in self.leaves for slot in (*leaf.get_slot_path(), PROGRAM_TERMINATOR)]
        ).tobytes()


def _list_path_nodes(node: GrammarNode) -> list[GrammarNode]:
    return [*_list_path_nodes(node.parent), node] if node.parent else []


class MemoryBuffer:
    def __init__(self, corpus: Corpus, max_search_programs: int) -> None:
        """The initial search adds up to `max_search_programs` programs to a buffer."""
        self._corpus, self._max_search_programs = corpus, max_search_programs
        self._buffers: dict[int, ProgramBuffer] = {}
        # By index, for the questions seen so far. A restored buffer stays serialized until it is needed.
        self._serialized: dict[int, bytes] = {}
        # Finished programs and exhausted prefixes, which systematic exploration never enters again.
        self.explored_keys: set[int] = set()
        self._explored = array("q")

    def __getitem__(self, question_index: int) -> ProgramBuffer:
        if question_index not in self._buffers:
            problem, question = self._corpus[question_index].problem, self._corpus.questions[question_index]
            buffer = self._buffers[question_index] = ProgramBuffer(problem, question_index, target := question.target)
            if question.program or question.sql:
                buffer.seed_programs(question)
            if buffer.is_seeded:
                return buffer
            slots = np.frombuffer(self._serialized.get(question_index, b""), np.uint16)
            for path in np.split(slots, np.flatnonzero(slots == PROGRAM_TERMINATOR) + 1)[:-1]:
                buffer.add_if_correct(buffer.root.find_leaf_by_slots(problem, path[:-1].tolist()))
            # The stored programs of another version may all be invalid in this one.
            needs_search = question_index not in self._serialized or (len(slots) and not buffer.leaves)
            if needs_search and self._max_search_programs:
                for program in ProgramEnumerator(problem, target).find_programs(2 * self._max_search_programs):
                    if len(buffer.leaves) < self._max_search_programs:
                        buffer.add_if_correct(buffer.root.find_leaf_by_program(problem, program))
        return self._buffers[question_index]

    def serialize_buffer(self, question_index: int) -> None:
        """Called once a step has finished with a question's buffer."""
        self._serialized[question_index] = self._buffers[question_index].to_bytes()

    def compute_coverage(self, question_count: int) -> float:
        """Return the fraction of non-empty buffers among the seen questions with an index below `question_count`."""
        has_program = [
            bool(data) for question_index, data in self._serialized.items() if question_index < question_count
        ]
        return sum(has_program) / max(1, len(has_program))

    def mark_explored(self, node: GrammarNode) -> None:
        """Mark `node` as explored, and each ancestor whose children are all explored."""
        while node.key not in self.explored_keys:
            self.explored_keys.add(node.key)
            self._explored.append(node.key)
            if node.parent and all(
                node.parent.compute_child_key(slot) in self.explored_keys for slot in node.parent.slots
            ):
                node = node.parent

    def get_state(self) -> State:
        return {
            "questions": np.array(list(self._serialized), np.int32),
            "lengths": np.array([len(data) for data in self._serialized.values()], np.int32),
            "programs": np.frombuffer(b"".join(self._serialized.values()), np.uint8),
            "explored": np.array(self._explored, np.int64),
        }

    def set_state(self, state: State) -> None:
        parts = np.split(state["programs"], state["lengths"].cumsum())
        self._serialized = {
            question_index: part.tobytes()
            for question_index, part in zip(state["questions"].tolist(), parts, strict=False)
        }
        self._buffers = {}
        self._explored = array("q", state["explored"].tolist())
        self.explored_keys = set(self._explored)
