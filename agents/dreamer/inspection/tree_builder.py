"""The lookahead tree of the policy's most probable actions, as the world model predicts them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from agents.dreamer.models.agent import DreamerAgent
from agents.lookahead_tree import LookaheadNode, back_up_scores

# The number of children of a node at each depth.
BRANCHING_FACTORS = 4, 2, 1, 1


def build_lookahead_trees(
    agent: DreamerAgent, root_states: Tensor, action_names: Sequence[str]
) -> list[tuple[tuple[LookaheadNode, ...], Tensor]]:
    """Return each root's nodes in order of depth, and their states. `is_chosen` marks the policy's greedy path."""
    model, actor_critic, discount = agent.recurrent_encoder, agent.actor_critic, agent.settings.discount
    trees = [
        [(LookaheadNode(-1, "", 0, None, 0.0, 0.0, value, None, True, None, False, f"Value {value:.2f}."), state)]
        for value, state in zip(actor_critic.compute_values(root_states).tolist(), root_states, strict=True)
    ]
    leaves = [(tree, 0) for tree in trees]
    for depth, branch_count in enumerate(BRANCHING_FACTORS[: agent.settings.episode_limit], 1):
        if not leaves:
            break
        parent_states = torch.stack([tree[index][1] for tree, index in leaves])
        probabilities, actions = (
            part.flatten() for part in actor_critic.compute_action_probabilities(parent_states).topk(branch_count)
        )
        states = model.imagine_step(parent_states.repeat_interleave(branch_count, 0), actions, None)
        predictions = torch.stack(
            [probabilities, *model.predict_reward_and_continue(states), actor_critic.compute_values(states)], 1
        ).tolist()
        parents, leaves = leaves, []
        for row, (probability, reward, continue_probability, value) in enumerate(predictions):
            tree, index = parents[row // branch_count]
            parent, is_terminal = tree[index][0], continue_probability < 0.5
            description = f"Chosen {probability:.0%} of the time. Predicted reward {reward:+.2f}, "
            node = parent._replace(
                parent_index=index,
                action_name=action_names[int(actions[row])],
                depth=depth,
                reward=parent.reward + discount ** (depth - 1) * reward,
                q_value=None if is_terminal else discount**depth * value,
                is_chosen=parent.is_chosen and row % branch_count == 0,
                description=description + ("and the episode ends." if is_terminal else f"then value {value:.2f}."),
            )
            leaves += [] if is_terminal else [(tree, len(tree))]
            tree.append((node, states[row]))
    return [(back_up_scores([node for node, _ in tree]), torch.stack([state for _, state in tree])) for tree in trees]
