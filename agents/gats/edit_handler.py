"""Validates the user's subgoal edits, and applies them to the agent."""

from dataclasses import replace

import numpy as np

from agents.gats.agent import GatsAgent
from agents.gats.inspection.projection import MapProjection
from agents.gats.planning.event_subgoals import Event, EventSubgoal
from agents.gats.planning.subgoals import Subgoal
from agents.gats.subgoal_edits import SubgoalEdit, SubgoalPlacement
from engine.errors import InputError
from engine.maze.worlds import MazeWorld, World


def validate_subgoal_edit(edit: SubgoalEdit, agent: GatsAgent, world: World) -> None:
    """Raise InputError with the reason if `edit` cannot be applied."""
    before, after = edit.before, edit.after
    if after is None:
        return
    if after.cell and world.maze and (reason := world.maze.get_unreachable_reason(after.cell)):
        raise InputError(reason)
    conflict: Subgoal | EventSubgoal | None
    if agent.uses_layout:
        if not (images := _render_subgoal_images(after, agent, world)):
            raise InputError("The agent has not been seen on that cell, so there is no frame for it yet.")
        # A rejected edit must not add colors to the codec, or a replay would diverge.
        frames = (frame for frame in map(agent.layout.frame_codec.try_encode_image, images) if frame is not None)
        matches = map(agent.layout.subgoal_set.get_exact_match, frames)
        conflict = next((subgoal for subgoal in matches if subgoal and subgoal.is_user_controlled), None)
    else:
        state = agent.navigator.state
        if after.event and after.event not in agent.events.known_events:
            raise InputError("That event has never happened in this run.")
        if not after.event and not (after.cell and state and MapProjection(state, world).to_position(after.cell) >= 0):
            raise InputError("In this world a subgoal is an event, or a cell of a grid in which the agent is located.")
        same = (subgoal for subgoal in agent.events.subgoals if subgoal.key == (after.event or after.cell))
        conflict = next((subgoal for subgoal in same if subgoal.is_user_controlled), None)
    if conflict and not (before and before.label == conflict.label):
        raise InputError(f"Subgoal {conflict.label} is already there.")


def apply_subgoal_edit(edit: SubgoalEdit, agent: GatsAgent, world: World) -> None:
    """A cell is a subgoal to the navigator too, so that it still holds if the agent stops relying on its frames."""
    agent.events.replace_subgoal(*(_create_event_subgoal(each) for each in (edit.before, edit.after)))
    agent.navigator.invalidate_route()
    if not agent.uses_layout:
        agent.navigator.mark_reached_subgoals()
    if agent.uses_layout or agent.is_layout_fixed:
        _replace_frame_subgoal(edit, agent, world)
    agent.select_action()


def _create_event_subgoal(placement: SubgoalPlacement | None) -> EventSubgoal | None:
    if placement is None or not (placement.event or placement.cell):
        return None
    event = Event(*placement.event) if placement.event else None
    return EventSubgoal(event, placement.cell, placement.origin, placement.label, placement.is_pinned)


def _replace_frame_subgoal(edit: SubgoalEdit, agent: GatsAgent, world: World) -> None:
    subgoal_set = agent.layout.subgoal_set
    old, new = (_create_frame_subgoal(each, agent, world) for each in (edit.before, edit.after))
    existing = subgoal_set.get_exact_match(old.frames[0]) if old else None
    if old and old.origin != "user":
        subgoal_set.dismissed_frames.update(old.frames)
    if new:
        subgoal_set.dismissed_frames.difference_update(new.frames if new.origin != "user" else ())
        if existing and existing.count_key == new.count_key:
            new = replace(new, needs_first_visit=existing.needs_first_visit)
        else:
            new = replace(new, needs_first_visit=new.origin == "user")
    agent.layout.replace_subgoal(existing, new)


def _create_frame_subgoal(placement: SubgoalPlacement | None, agent: GatsAgent, world: World) -> Subgoal | None:
    if placement is None or not (images := _render_subgoal_images(placement, agent, world)):
        return None
    frames = tuple(map(agent.layout.frame_codec.encode_image, images))
    return Subgoal(frames, placement.origin, placement.label, placement.is_pinned, placement.cell is not None)


def _render_subgoal_images(placement: SubgoalPlacement, agent: GatsAgent, world: World) -> list[np.ndarray]:
    """A cell becomes the frames that show the player on it."""
    cell, codec = placement.cell, agent.layout.frame_codec
    if cell and isinstance(world, MazeWorld):
        return world.render_positions_at(cell)
    if not cell:
        return [] if placement.event else list(codec.decode_frames([placement.frame or ()]))
    images = codec.decode_frames(list(agent.layout.replay_buffer.transitions))
    return [image for image in images if world.locate_player(image) == cell]
