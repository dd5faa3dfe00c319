import numpy as np
import pytest

from agents.gats.memory.frames import FrameCodec
from agents.gats.memory.replay_buffer import sample_by_priority
from agents.gats.perception.cell_classes import CellClasses
from agents.gats.planning.subgoal_discovery import PaperSubgoalDiscovery
from agents.gats.planning.subgoals import Subgoal, SubgoalSet, compute_perceptual_hash
from agents.gats.subgoal_edits import OrderEdit, SubgoalEdit
from engine.errors import InputError
from engine.maze.env import MazeEnv
from engine.maze.generation import generate_maze
from tests.maze_factories import (
    apply_edit,
    create_add_edit,
    create_trained_learner,
    find_off_route_cell,
    hash_learner_state,
    restore_trained_learner,
    train_episodes,
    train_steps,
)


def encode_maze_frames(size):
    env = MazeEnv(generate_maze("perfect", size, 0))
    frame_codec = FrameCodec(env.reset()[0], CellClasses())
    return frame_codec, [
        frame_codec.encode_image(env.render_position(position)) for position in env.maze.reachable_positions
    ]


def get_user_subgoals(learner):
    return [subgoal for subgoal in learner.create_snapshot().subgoals if subgoal.placement.origin == "user"]


def test_bonus_is_inverse_sqrt_of_count_once_per_episode():
    frame_codec, frames = encode_maze_frames(7)
    subgoals = SubgoalSet(frame_codec, 0)
    subgoals.add_subgoal(subgoal := Subgoal((frames[3],), "user"))
    bonuses = []
    for reached_goal in (True, False, True):
        bonuses += [subgoals.collect_bonus(frame) for frame in (frames[2], frames[3], frames[3])]
        subgoals.end_episode(reached_goal)
    assert bonuses == pytest.approx([0, 1, 0, 0, 2**-0.5, 0, 0, 3**-0.5, 0])
    assert subgoals.compute_reach_rate(subgoal) == (2 + 1) / (3 + 2)


@pytest.mark.parametrize("size", [5, 15, 31, 63])
def test_perceptual_hash_is_unique_per_position(size):
    frame_codec, frames = encode_maze_frames(size)
    assert len({compute_perceptual_hash(frame_codec, frame) for frame in frames}) == len(frames)


def test_a_tolerance_lets_similar_frames_match():
    frame_codec, frames = encode_maze_frames(7)
    matches = []
    for bits in (0, 64):
        subgoals = SubgoalSet(frame_codec, bits)
        subgoals.add_subgoal(Subgoal((frames[3],), "user"))
        matches.append(sum(subgoals.find_match(frame) is not None for frame in frames))
    assert matches[0] == 1 < matches[1]


@pytest.fixture
def paper_discovery():
    """The discovery after one episode over `frames[:100]` with a return of 0.5, its subgoal set, and `frames`."""
    frame_codec, frames = encode_maze_frames(21)
    subgoals = SubgoalSet(frame_codec, 0)
    discovery = PaperSubgoalDiscovery(subgoals, np.random.default_rng(0))
    discovery.update_subgoals(frames[:100], 0.5)
    return discovery, subgoals, frames


def get_subgoal_frames(subgoals):
    return {subgoal.frames[0] for subgoal in subgoals.subgoals}


def test_paper_discovery_retains_subgoals_on_equal_return(paper_discovery):
    discovery, subgoals, frames = paper_discovery
    initial_frames = get_subgoal_frames(subgoals)
    discovery.update_subgoals(frames[100:], 0.5)
    assert 5 <= len(initial_frames) <= 7
    assert get_subgoal_frames(subgoals) == initial_frames


def test_paper_discovery_resamples_best_episode_on_lower_return(paper_discovery):
    discovery, subgoals, frames = paper_discovery
    initial_frames = get_subgoal_frames(subgoals)
    discovery.update_subgoals(frames[100:], 0.4)
    assert initial_frames != get_subgoal_frames(subgoals) <= set(frames[:100])


def test_paper_discovery_resets_counts_on_new_best_return(paper_discovery):
    discovery, subgoals, frames = paper_discovery
    subgoals.collect_bonus((reached := subgoals.subgoals[0]).frames[0])
    subgoals.end_episode(True)
    assert subgoals.get_reach_count(reached) == 1
    discovery.update_subgoals(frames[100:], 0.6)
    assert set() < get_subgoal_frames(subgoals) <= set(frames[100:])
    assert subgoals.get_reach_count(reached) == 0


def test_importance_weights_correct_prioritized_sampling():
    errors, multiplicities = np.array([1.0, 0.01, 1.0]), np.array([1, 1, 0])
    indices, weights = sample_by_priority(errors, multiplicities, 50_000, 1.0, np.random.default_rng(0))
    counts = np.bincount(indices, minlength=3)
    assert (counts[0] / counts[1], counts[2]) == pytest.approx((100**0.6, 0), rel=0.1)
    assert weights[indices == 0].sum() == pytest.approx(weights[indices == 1].sum(), rel=0.1)


def test_ideal_subgoals_lie_on_the_route_and_end_at_the_goal():
    learner = create_trained_learner(0, subgoals="ideal")
    route = [position.cell for position in learner.environment.maze.shortest_route]
    steps = [route.index(subgoal.cell) for subgoal in learner.create_snapshot().subgoals]
    assert (np.array(steps) + 1) / len(route) == pytest.approx([0.25, 0.5, 0.75, 1], abs=0.1)


def test_frontier_subgoals_appear_before_first_goal():
    learner = create_trained_learner(0)
    origins = {
        subgoal.placement.origin for _ in range(15) for subgoal in train_steps(learner, 10).create_snapshot().subgoals
    }
    assert learner.first_goal_step is None
    assert origins == {"frontier"}


def test_stable_subgoals_converge_on_shortest_route():
    learner = restore_trained_learner(1500)
    converged = learner.create_snapshot().subgoals
    assert {subgoal.cell for subgoal in converged} < {
        position.cell for position in learner.environment.maze.shortest_route
    }
    later = train_episodes(learner, 10).create_snapshot().subgoals
    assert [subgoal.placement for subgoal in later] == [subgoal.placement for subgoal in converged] != []
    assert all(new.reach_count >= old.reach_count + 9 for old, new in zip(converged, later, strict=True))


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({"size": 15}, 0),
        ({}, 250),
        ({}, 1500),
        ({"layout": "loops", "size": 15, "seed": 1}, 1500),
        ({"layout": "key-door", "size": 15, "seed": 1}, 0),
        ({"layout": "key-door", "size": 15, "seed": 1}, 1500),
        ({"depth": 1, "subgoals": "none", "size": 15}, 1000),
        ({"preset": "paper", "size": 15, "seed": 2}, 1000),
    ],
)
def test_a_far_subgoal_is_reached_within_two_episodes(settings, steps):
    learner = restore_trained_learner(steps, **settings)
    apply_edit(learner, create_add_edit(find_off_route_cell(learner.environment.maze)))
    assert get_user_subgoals(learner)[0].status_text.startswith(("On its way", "No way there imagined yet"))
    assert get_user_subgoals(train_episodes(learner, 2))[0].reach_count >= 1


def test_search_for_unseen_subgoal_spans_several_steps():
    learner = create_trained_learner(200, seed=2, size=31)
    apply_edit(learner, create_add_edit(find_off_route_cell(learner.environment.maze)))
    statuses = [get_user_subgoals(train_steps(learner, 1))[0].status_text for _ in range(40)]
    assert statuses[0].startswith("No way there imagined yet")
    assert statuses[-1].startswith("On its way")


def test_subgoal_on_any_cell_is_reached_after_convergence():
    learner = restore_trained_learner(1500, size=11, layout="key-door")
    for cell in {position.cell for position in learner.environment.maze.reachable_positions}:
        apply_edit(train_steps(learner, 7), edit := create_add_edit(cell))
        assert get_user_subgoals(train_episodes(learner, 2))[0].reach_count >= 1, cell
        apply_edit(learner, SubgoalEdit.from_json(edit).to_inverse().to_json())


def test_cell_subgoal_matches_with_and_without_key():
    learner = restore_trained_learner(1500, size=11, layout="key-door")
    apply_edit(learner, create_add_edit(learner.environment.maze.start.cell))
    frames = learner.agent.layout.subgoal_set.subgoals[-1].frames
    assert len(set(map(learner.agent.layout.frame_codec.compute_context_mask, frames))) == 2


def test_detour_ends_unless_subgoal_is_pinned():
    learner = restore_trained_learner(1500)
    shortest, edit = (
        len(learner.environment.maze.shortest_route),
        create_add_edit(find_off_route_cell(learner.environment.maze)),
    )
    apply_edit(learner, edit)
    assert train_episodes(learner, 3).last_episode_length > shortest
    assert train_episodes(learner, 200).last_episode_length == shortest
    assert "pin it" in get_user_subgoals(learner)[0].status_text
    apply_edit(learner, {"before": edit["after"], "after": edit["after"] | {"pinned": True}})
    assert train_episodes(learner, 5).last_episode_length > shortest
    assert len(learner.compute_result()["route"]) == shortest


@pytest.mark.parametrize("subgoals", ["stable", "paper"])
def test_discovery_preserves_user_subgoals(subgoals):
    learner = create_trained_learner(0, size=11, subgoals=subgoals)
    apply_edit(learner, create_add_edit(cell := learner.environment.maze.shortest_route[5].cell))
    assert [subgoal.cell for subgoal in get_user_subgoals(train_steps(learner, 800))] == [cell]
    assert len(learner.create_snapshot().subgoals) > 1


def test_deleted_subgoal_is_not_rediscovered_until_undo():
    learner = restore_trained_learner(1500)
    before = [subgoal.placement for subgoal in learner.create_snapshot().subgoals]
    apply_edit(learner, (deletion := SubgoalEdit(before[0], None)).to_json())
    assert [subgoal.placement for subgoal in train_steps(learner, 500).create_snapshot().subgoals] == before[1:]
    apply_edit(learner, deletion.to_inverse().to_json())
    assert {subgoal.placement for subgoal in learner.create_snapshot().subgoals} == set(before)


def test_rejected_edit_reports_reason_and_preserves_state():
    learner = create_trained_learner(10, layout="key-door")
    apply_edit(learner, create_add_edit((1, 1)))
    before = hash_learner_state(learner)
    for cell, reason in (((0, 0), "wall"), ((1, 1), "Subgoal A is already there"), ((99, 1), "outside")):
        with pytest.raises(InputError, match=reason):
            apply_edit(learner, create_add_edit(cell, "B"))
    learner.validate_edit(create_add_edit(learner.environment.maze.find_cells("D")[0], "B"))
    assert hash_learner_state(learner) == before


@pytest.mark.parametrize(("order", "expected_label"), [((), "A"), (("B", "A"), "B")])
def test_subgoals_are_visited_nearest_first_until_reordered(order, expected_label):
    learner = train_episodes(restore_trained_learner(1500, size=15, seed=1), 1)
    route = learner.environment.maze.shortest_route
    cells = {"A": route[1].cell, "B": route[4].cell}
    for label, cell in cells.items():
        apply_edit(learner, create_add_edit(cell, label))
    apply_edit(learner, OrderEdit((), order).to_json())
    snapshot = learner.create_snapshot()
    assert (snapshot.subgoals[0].placement.label, snapshot.imagined_path[-1]) == (expected_label, cells[expected_label])


def test_snapshot_does_not_hash_the_frames_of_an_inaccurate_model():
    learner = create_trained_learner(0, size=31)
    get_hash, node_count = learner.agent.layout.subgoal_set._get_hash, 0
    for _ in range(25):
        node_count += len(train_steps(learner, 1).create_snapshot().node_frames)
    assert 0 < get_hash.cache_info().misses < node_count / 10
