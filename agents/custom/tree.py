"""Converts the nested dictionaries of an agent's `get_tree` to the tree that the window draws."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.custom.observation_images import format_observation, render_observations
from agents.custom.worlds import AgentEnvironment, RenderedGymWorld
from agents.lookahead_tree import LookaheadNode, LookaheadTree, back_up_scores

MAX_NODES = 500


def build_tree(root: Mapping[str, Any], environment: AgentEnvironment) -> LookaheadTree:
    """Convert the MAX_NODES shallowest nodes. A node without an `observation` shows that of its parent."""
    world = environment.world
    nodes: list[LookaheadNode] = []
    frames: list[np.ndarray] = []
    observations, is_grid = list[Any](), not isinstance(world, RenderedGymWorld)
    queue = deque([(root, -1)])
    while queue and len(nodes) < MAX_NODES:
        fields, parent_index = queue.popleft()
        parent = nodes[parent_index] if nodes else None
        frame = frames[parent_index] if frames else environment.frame
        if (observation := fields.get("observation")) is None:
            observation = observations[parent_index] if observations else environment.observation
        elif is_grid:
            frame = environment.convert_observation(observation)
        action_name = ""
        if parent:
            action, names = fields["action"], world.action_names
            action_name = names[int(action) - world.first_action] if names else str(action)
        nodes.append(
            LookaheadNode(
                parent_index,
                action_name,
                depth=parent.depth + 1 if parent else 0,
                focus_cell=world.locate_player(frame),
                reward=(parent.reward if parent else 0.0) + float(fields.get("reward", 0.0)),
                bonus=0.0,
                q_value=None if fields.get("value") is None else float(fields["value"]),
                best_score=None,
                is_chosen=parent is None or bool(fields.get("chosen")),
                subgoal_label=None,
                is_from_replay=False,
                description=str(fields.get("note", "" if is_grid else format_observation(observation))),
            )
        )
        frames.append(frame)
        observations.append(observation)
        queue.extend((child, len(nodes) - 1) for child in fields.get("children", ()))
    nodes = list(back_up_scores(nodes))
    if not any(node.is_chosen for node in nodes[1:]):
        _choose_best_branch(nodes)
    images = world.colorize_cells(np.stack(frames)) if is_grid else render_observations(observations)
    return LookaheadTree(tuple(nodes), images, ())


def _choose_best_branch(nodes: list[LookaheadNode]) -> None:
    chosen_index = 0
    while children := [index for index, node in enumerate(nodes) if node.parent_index == chosen_index]:
        chosen_index = max(children, key=lambda index: nodes[index].best_score or 0.0)
        nodes[chosen_index] = nodes[chosen_index]._replace(is_chosen=True)
