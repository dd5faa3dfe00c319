"""The tree of valid tokens for one problem. Each node is a prefix, and lists what may follow it.

Brackets and forced variables are not nodes. A program can end only when it has used every result but the last.
"""

from array import array
from collections.abc import Iterator
from enum import IntEnum

from agents.mapo.synthesis import choice_features, options
from agents.mapo.synthesis.calls import FunctionCall, Operand, OperandKind, Program
from agents.mapo.synthesis.operands import ProgramPrefix, iterate_operands, resolve_arguments
from agents.mapo.synthesis.options import OPTION_SIZE, TokenOption
from agents.mapo.synthesis.problem import SynthesisProblem
from engine.tables.language.values import Value
from engine.tables.model.columns import ValueType

_KEY_MODULUS = 2**61 - 1


class DecodingStage(IntEnum):
    """The kind of parameter that is being decoded."""

    FIRST_VALUE = 0
    LATER_VALUE = 1
    COLUMN = 2


class GrammarNode:
    __slots__ = ("children", "choice_index", "decoder_inputs", "depth", "key", "options", "parent", "prefix")

    def __init__(
        self, problem: SynthesisProblem, prefix: ProgramPrefix, parent: GrammarNode | None, choice: int, key: int
    ) -> None:
        self.prefix, self.parent, self.choice_index, self.key = prefix, parent, choice, key
        self.depth: int = parent.depth + 1 if parent else 0
        # Only the branches that lead to a buffered program are kept.
        self.children: dict[int, GrammarNode] = {}
        self.options, self.decoder_inputs = array("H"), array("H")
        if not prefix.is_complete:
            self.options.extend([*option for option in _iterate_options(problem, prefix)])
            start, root_option = choice * OPTION_SIZE, (problem.vocabulary.end_slot, 0, 0, 0, 0)
            self.decoder_inputs.extend(parent.options[start : start + OPTION_SIZE] if parent else root_option)
            unused_code = choice_features.encode_unused_words(problem, prefix.entity_word_mask, prefix.used_word_mask)
            result_code = choice_features.encode_last_result(problem, prefix.last_result, len(prefix.unused_indices))
            self.decoder_inputs.extend((_encode_stage(problem, prefix), unused_code, result_code))

    @property
    def slots(self) -> array:
        return self.options[::OPTION_SIZE]

    @property
    def is_complete(self) -> bool:
        return self.prefix.is_complete

    def compute_child_key(self, slot: int) -> int:
        """Return a hash of the prefix extended by `slot`, which identifies it among those of all questions."""
        return (self.key * 1_000_003 + slot + 1) % _KEY_MODULUS

    def get_child(self, problem: SynthesisProblem, choice: int) -> GrammarNode:
        if choice in self.children:
            return self.children[choice]
        slot = self.options[choice * OPTION_SIZE]
        return GrammarNode(
            problem, _extend_prefix(problem, self.prefix, slot), self, choice, self.compute_child_key(slot)
        )

    def get_slot_path(self) -> list[int]:
        """Return the slots on the path from the root to this node."""
        return (
            [*self.parent.get_slot_path(), self.parent.options[self.choice_index * OPTION_SIZE]] if self.parent else []
        )

    def find_leaf_by_slots(self, problem: SynthesisProblem, slots: list[int]) -> GrammarNode | None:
        node = self
        for slot in slots:
            if slot not in node.slots:
                return None
            node = node.get_child(problem, node.slots.index(slot))
        return node if node.is_complete else None

    def find_leaf_by_program(self, problem: SynthesisProblem, program: Program) -> GrammarNode | None:
        """Return the leaf of `program`, or None if the grammar excludes it."""
        node = self
        while not node.is_complete:
            slot = _get_next_slot(problem, node.prefix, program)
            if slot not in node.slots:
                return None
            node = node.get_child(problem, node.slots.index(slot))
        return node if [call[:2] for call in node.prefix.program] == [call[:2] for call in program] else None


def create_root_node(problem: SynthesisProblem, question_index: int = 0) -> GrammarNode:
    prefix = ProgramPrefix((), (problem.table_index.all_rows,))
    return GrammarNode(problem, prefix, None, 0, pow(7, question_index + 64, _KEY_MODULUS))


def _get_next_slot(problem: SynthesisProblem, prefix: ProgramPrefix, program: Program) -> int | None:
    vocabulary, length = problem.vocabulary, len(prefix.program)
    if length == len(program):
        return vocabulary.end_slot
    if prefix.current_call is None:
        return vocabulary.function_slots.get(program[length].function)
    operands = program[length].operands[len(prefix.current_call.operands) :]
    return problem.get_operand_slot(operands[0], length) if operands else vocabulary.close_slot


def _encode_stage(problem: SynthesisProblem, prefix: ProgramPrefix) -> int:
    vocabulary, call, offset = problem.vocabulary, prefix.current_call, problem.feature_offsets["stage"]
    if call is None:
        return offset + len(DecodingStage) * len(vocabulary.functions) + len(prefix.program)
    parameter = call.function.get_parameter(len(call.operands))
    stage = DecodingStage.COLUMN if parameter and parameter.is_column else DecodingStage(bool(call.operands))
    return offset + stage * len(vocabulary.functions) + vocabulary.function_slots[call.function]


def _iterate_options(problem: SynthesisProblem, prefix: ProgramPrefix) -> Iterator[TokenOption]:
    vocabulary, call = problem.vocabulary, prefix.current_call
    if call is None:
        yield from options.iterate_function_options(problem, prefix)
        is_answer = not vocabulary.is_paper_language or prefix.last_result.type is not ValueType.ROWS
        if is_answer and len(prefix.unused_indices) == 1:
            yield vocabulary.end_slot, 0, 0, 0, 0
        return
    for operand in iterate_operands(problem, prefix, call):
        yield options.build_operand_option(problem, prefix, call, operand)
    if len(call.operands) >= len(call.function.parameters):
        yield vocabulary.close_slot, 0, 0, 0, 0


def _extend_prefix(problem: SynthesisProblem, prefix: ProgramPrefix, slot: int) -> ProgramPrefix:
    vocabulary, call = problem.vocabulary, prefix.current_call
    if slot == vocabulary.end_slot:
        return prefix._replace(is_complete=True)
    if call is None:
        call = FunctionCall(vocabulary.functions[slot])
    elif slot == vocabulary.close_slot:
        return _run_call(problem, prefix, call)
    else:
        operand = problem.get_slot_operand(slot, len(prefix.program))
        prefix, call = _use_words(problem, prefix, operand), FunctionCall(call.function, (*call.operands, operand))
    while len(call.operands) < len(call.function.parameters):
        operands = iterate_operands(problem, prefix, call)
        first = next(operands, None)
        if first is None or first.kind is not OperandKind.VARIABLE or next(operands, None):
            return prefix._replace(current_call=call)
        call = FunctionCall(call.function, (*call.operands, first))
    return prefix._replace(current_call=call) if call.function.is_variadic else _run_call(problem, prefix, call)


def _use_words(problem: SynthesisProblem, prefix: ProgramPrefix, operand: Operand) -> ProgramPrefix:
    words = problem.get_operand_word_mask(operand)
    entity_words = words if operand.kind is OperandKind.ENTITY else 0
    return prefix._replace(
        entity_word_mask=prefix.entity_word_mask | entity_words, used_word_mask=prefix.used_word_mask | words
    )


def _run_call(problem: SynthesisProblem, prefix: ProgramPrefix, call: FunctionCall) -> ProgramPrefix:
    arguments = resolve_arguments(problem, prefix.results, call)
    assert arguments is not None, "iterate_operands yields only operands that resolve"
    result, vocabulary = call.function.run(problem.table_index.table, *arguments), problem.vocabulary
    for operand, argument in zip(call.operands, arguments, strict=True):
        if operand.is_constant and isinstance(argument, Value):
            call = call._replace(constant=argument)
    program = (*prefix.program, call)
    unused_indices = [index for index in prefix.unused_indices if (OperandKind.VARIABLE, index) not in call.operands]
    is_final = vocabulary.is_paper_language and (
        result.type is ValueType.AGGREGATE or len(program) == vocabulary.max_expressions
    )
    results = (*prefix.results[:-1], result, prefix.results[-1])
    return ProgramPrefix(
        program,
        results,
        (*unused_indices, len(prefix.program)),
        None,
        prefix.entity_word_mask,
        prefix.used_word_mask,
        is_final,
    )
