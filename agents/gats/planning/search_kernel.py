"""Best-first search in the learned rules, compiled, and run without the interpreter lock."""

import heapq

import numpy as np
from numba.extending import register_jitable

from agents.gats.models.outcomes import LOST
from agents.gats.models.rule_trie import MAX_RULE_SLOTS, MISSING, UNOBSERVED, compute_context_bit, find_leaf
from agents.gats.perception.grid_state import AGENT_CELL, CLASS_COUNT, MAX_COUNT, SLOT_COUNT, UNKNOWN
from agents.gats.planning.search_problem import BEST_SCORE, FRONTIER, GOAL, MAX_EVENTS, NOVELTY, SUBGOAL, SearchProblem
from engine.jit import jit_entry_point

register_jitable(find_leaf)
register_jitable(compute_context_bit)

NODE_DTYPE = np.dtype(
    [
        ("hash", np.int64),
        # In steps: the depth, less the rewards and subgoal bonuses on the way.
        ("cost", np.float32),
        ("parent", np.int32),
        ("position", np.int32),
        # Its cells that differ from the root's, as a range of `cell * CLASS_COUNT + class` tokens.
        ("token_start", np.int32),
        ("token_end", np.int32),
        ("heading", np.int8),
        ("action", np.int8),
        # For each event subgoal, how far its count is below its record.
        ("deficits", np.int8, (MAX_EVENTS,)),
    ],
    align=True,
)
MAX_MISSING = 256
TOKENS_PER_NODE = 14
# A merging search still tells apart changes to the cells of a class that has at most this many.
MAX_RARE_COUNT = 2
# A certain failure costs as much as this many steps.
RISK_STEPS = 200.0


@register_jitable
def _mix_bits(value: int) -> np.int64:
    bits = (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64(bits ^ (bits >> np.uint64(29)))


@register_jitable
def _insert_hash(table: np.ndarray, key: np.int64) -> bool:
    """Add `key` to an open-addressing set, and return whether it was absent."""
    index = (key >> 8) & (len(table) - 1)
    while table[index] != 0 and table[index] != key:
        index = (index + 1) & (len(table) - 1)
    is_absent = table[index] == 0
    table[index] = key
    return is_absent


@register_jitable
def _write_cell(cells: np.ndarray, counts: np.ndarray, cell: int, cell_class: int) -> None:
    counts[cells[cell]] -= 1
    counts[cell_class] += 1
    cells[cell] = cell_class


@jit_entry_point
def search_best_first(
    problem: SearchProblem,
    trie_features: np.ndarray,
    trie_children: np.ndarray,
    leaves: np.ndarray,
    is_exact: bool,
    max_nodes: int,
    settle_nodes: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Return the nodes, the node found for each kind of target (or -1), and the missing predictions.

    Unless `is_exact`, states that differ only in where things have been put are merged. Once it has a
    target, the search stops at `settle_nodes` nodes. The last result says whether it ran out of states.
    """
    p, root, action_count = problem, problem.cells, len(problem.is_contact_tried)
    cells, counts = root.copy(), p.class_counts.copy()
    nodes, tokens = (
        np.empty(max_nodes + 2 * action_count, NODE_DTYPE),
        np.empty(TOKENS_PER_NODE * max_nodes + 1024, np.int32),
    )
    visited = np.zeros(1 << int(np.log2(len(nodes)) + 2), np.int64)
    found, class_count = np.full(BEST_SCORE + 1, -1), len(p.context_codes)
    values, slot_cells = np.zeros(SLOT_COUNT + CLASS_COUNT, np.uint8), np.zeros(SLOT_COUNT, np.int64)
    missing, missing_count = np.zeros((MAX_MISSING, 1 + SLOT_COUNT), np.uint8), 0
    first = nodes[0]
    first.hash = first.cost = first.token_start = first.token_end = 0
    first.parent, first.action, first.position, first.heading = -1, -1, p.position, p.heading
    for event in range(MAX_EVENTS):
        first.deficits[event] = p.event_deficits[event]
    _insert_hash(visited, _mix_bits(-2 - 4 * p.position - p.heading))
    queue, node_count, token_count, best_cost = [(0.0, 0)], 1, 0, 0.0
    patch_radius = p.slot_strides.max()
    has_user_target = p.target_event >= 0 or p.target_position >= 0
    while len(queue) and node_count < max_nodes and missing_count < MAX_MISSING:
        if found[SUBGOAL] >= 0 or (not has_user_target and found[NOVELTY if p.seeks_novelty else GOAL] >= 0):
            break
        if (
            node_count > settle_nodes * (1 + 8 * has_user_target)
            and max(found[NOVELTY], found[GOAL], found[FRONTIER]) >= 0
        ):
            break
        index = heapq.heappop(queue)[1]
        node = nodes[index]
        # An untrained generator can predict a move off the grid, and compiled code does not check indices.
        if not patch_radius <= node.position < len(root) - patch_radius:
            continue
        if token_count + action_count * (node.token_end - node.token_start + MAX_RULE_SLOTS) > len(tokens):
            break
        for token in tokens[node.token_start : node.token_end]:
            _write_cell(cells, counts, token // CLASS_COUNT, token % CLASS_COUNT)
        for slot in range(SLOT_COUNT):
            is_agent = slot == 0 and p.is_egocentric
            slot_cells[slot] = AGENT_CELL if is_agent else node.position + p.slot_strides[node.heading, slot]
            values[slot] = cells[slot_cells[slot]]
        for cell_class in range(class_count):
            values[SLOT_COUNT + cell_class] = min(counts[cell_class], MAX_COUNT)
        context = compute_context_bit(counts, p.context_codes) if p.seeks_novelty else 0
        for action in range(action_count):
            leaf_index = find_leaf(trie_features, trie_children, action, values, UNKNOWN)
            if leaf_index == UNOBSERVED:
                if index and (found[FRONTIER] < 0 or node.cost < nodes[found[FRONTIER]].cost):
                    found[FRONTIER] = index
                continue
            is_novel = p.seeks_novelty
            if is_novel and leaf_index != MISSING:
                # A map has too many contexts to try every rule in each, so only failures are tried again there.
                is_failure = leaves[leaf_index].is_terminal and leaves[leaf_index].reward < p.min_goal_reward
                is_novel = not leaves[leaf_index].contexts & (context if is_failure or not p.is_egocentric else -1)
            for side in range(4 * p.seeks_novelty):
                is_novel |= values[1 + side] != UNKNOWN and not p.is_contact_tried[action, side, values[1 + side]]
            child = nodes[node_count]
            nodes[node_count] = node
            child.parent, child.action, child.cost = index, action, node.cost + 1
            if is_novel and found[NOVELTY] < 0:
                found[NOVELTY] = node_count
                node_count += 1
                continue
            if leaf_index == MISSING or (p.seeks_novelty and not leaves[leaf_index].contexts):
                if missing_count < MAX_MISSING and not p.seeks_novelty:
                    missing[missing_count, 0] = action
                    for slot in range(SLOT_COUNT):
                        missing[missing_count, 1 + slot] = values[slot]
                    missing_count += 1
                continue
            leaf, is_blocked = leaves[leaf_index], False
            for row in p.mispredictions:
                is_blocked |= (row[0], row[1], row[2], row[3]) == (node.position, node.heading, action, leaf_index)
            is_goal = leaf.is_terminal and leaf.reward >= p.min_goal_reward
            if is_blocked or ((leaf.is_terminal or leaf.destination == LOST) and not is_goal):
                continue
            child.position += p.slot_strides[node.heading, max(0, leaf.destination)]
            child.heading = (node.heading + leaf.rotation) % 4
            child.cost += RISK_STEPS * leaf.risk - (leaf.reward - p.step_reward) / p.reward_per_step
            is_target = child.position == p.target_position
            for change in range(leaf.change_count):
                cell, new = slot_cells[leaf.changes[change, 0]], leaf.changes[change, 1]
                is_located = is_exact or cell == AGENT_CELL or p.class_counts[root[cell]] <= MAX_RARE_COUNT
                offset = CLASS_COUNT * (cell if is_located else 1)
                child.hash += _mix_bits(offset + new) - _mix_bits(offset + cells[cell])
            for event in range(len(p.event_weights)):
                deficit = np.int64(node.deficits[event])
                for change in range(leaf.change_count):
                    cell, new = slot_cells[leaf.changes[change, 0]], leaf.changes[change, 1]
                    scope = int(cell == AGENT_CELL)
                    deficit -= p.event_weights[event, scope, new] - p.event_weights[event, scope, cells[cell]]
                if deficit < 0:
                    child.cost -= p.event_bonuses[event]
                    is_target |= event == p.target_event
                child.deficits[event] = min(max(deficit, 0), 127)
            if is_goal:
                if found[GOAL] >= 0:
                    continue
                found[GOAL] = node_count
            elif not _insert_hash(visited, child.hash + _mix_bits(-2 - 4 * child.position - child.heading)):
                continue
            if leaf.change_count:
                child.token_start = token_count
                for token in tokens[node.token_start : node.token_end]:
                    is_kept = True
                    for change in range(leaf.change_count):
                        is_kept &= token // CLASS_COUNT != slot_cells[leaf.changes[change, 0]]
                    tokens[token_count] = token
                    token_count += is_kept
                for change in range(leaf.change_count):
                    cell, new = slot_cells[leaf.changes[change, 0]], leaf.changes[change, 1]
                    tokens[token_count] = cell * CLASS_COUNT + new
                    token_count += new != root[cell]
                child.token_end = token_count
            if is_target and found[SUBGOAL] < 0:
                found[SUBGOAL] = node_count
            if child.cost < best_cost:
                found[BEST_SCORE], best_cost = node_count, child.cost
            if not is_goal:
                heapq.heappush(queue, (np.float64(child.cost), node_count))
            node_count += 1
        for token in tokens[node.token_start : node.token_end]:
            _write_cell(cells, counts, token // CLASS_COUNT, root[token // CLASS_COUNT])
    return nodes[:node_count], found, missing[:missing_count], len(queue) == 0
