"""Reads the agent's state from checkpoints of run format 1, whose generator read the frames of one layout."""

from agents.gats.agent import GatsAgent
from agents.gats.planning.event_subgoals import EventSubgoal
from engine.runs.learner import State


def restore_agent(agent: GatsAgent, state: State) -> None:
    """Set the state of a newly built `agent`. A format 1 state keeps all but its generator, which is learned again."""
    if "dynamics" in state:
        agent.set_state(state)
        return
    initial, scalars = agent.get_state(), state["scalars"]
    agent.set_state(initial | state | {"scalars": initial["scalars"] | scalars, "layout": initial["layout"] | scalars})
    layout = agent.layout
    # The first pass finds the agent in the frames, so that the second learns every rule around it.
    for _ in range(2 * agent.uses_lookahead):
        for frame, action, transition in list(layout.replay_buffer.iter_transitions()):
            layout.world_model.learn_rule(frame, action, transition)
    for subgoal in layout.subgoal_set.subgoals:
        if subgoal.is_user_controlled and (cell := layout.locate_agent(subgoal.frames[0])):
            agent.events.subgoals.append(EventSubgoal(None, cell, "user", subgoal.label, subgoal.is_pinned))
