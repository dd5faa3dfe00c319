"""Compares the losses with their equations."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from agents.dreamer.models import twohot
from agents.dreamer.models.actor_critic import RETURN_LAMBDA, Trajectories, compute_lambda_returns
from agents.dreamer.models.world_model import FusedCellCrossEntropy, compute_kl_loss, sample_time_permutations
from tests.arc_factories import create_task, rotate_180, train_learner


@pytest.fixture(scope="module")
def trainer():
    return train_learner(create_task(rotate_180), 2).trainer


@pytest.fixture(scope="module")
def batch(trainer):
    episodes = trainer.replay_buffer.sample(16, np.random.default_rng(0))
    assert len(set(episodes.lengths)) > 1
    return episodes


def evaluate_losses(trainer, episodes, permutations):
    """Return the losses, their gradient and the states, with the same sampling noise on every call."""
    model = trainer.agent.recurrent_encoder
    model.rng = np.random.default_rng(0)
    losses, states = model.compute_losses(episodes, permutations)
    gradients = torch.autograd.grad(sum(losses.values()), list(model.parameters()))
    return (
        {name: loss.item() for name, loss in losses.items()},
        torch.cat([gradient.flatten() for gradient in gradients]),
        states,
    )


def test_identity_permutation_gives_plain_loss(trainer, batch):
    identity = np.indices(batch.get_frame_mask().shape)[0]
    plain, permuted = evaluate_losses(trainer, batch, None), evaluate_losses(trainer, batch, identity)
    assert plain[0] == pytest.approx(permuted[0])
    torch.testing.assert_close(plain[1], permuted[1])


def test_equation_7_permutes_only_h_and_changes_only_reconstruction(trainer, batch):
    model, permutations = trainer.agent.recurrent_encoder, sample_time_permutations(batch, np.random.default_rng(1))
    (plain, _, states), (modified, *_) = (
        evaluate_losses(trainer, batch, None),
        evaluate_losses(trainer, batch, permutations),
    )
    (h, z), frame_losses = model.split_states(states), []
    for time_step, row in np.argwhere(batch.get_frame_mask()):
        log_probabilities = model.decode_states(
            torch.cat([h[permutations[time_step, row], row], z[time_step, row]])[None]
        )[0].log_softmax(0)
        frame_losses.append(
            -log_probabilities[batch.frames[row, time_step].tolist(), range(log_probabilities.shape[1])].sum().item()
        )
    assert modified["reconstruction"] != plain["reconstruction"]
    assert modified == pytest.approx(plain | {"reconstruction": (plain["reconstruction"] + np.mean(frame_losses)) / 2})


def test_time_permutations_are_uniform_within_each_episode(batch):
    rng = np.random.default_rng(0)
    permutations = np.stack([sample_time_permutations(batch, rng) for _ in range(400)])
    for row, length in enumerate(batch.lengths + 1):
        assert (np.sort(permutations[:, :length, row]) == np.arange(length)).all()
        assert np.bincount(permutations[:, 0, row]) / 400 == pytest.approx(1 / length, abs=0.1)


def test_padding_does_not_affect_losses_or_gradients(trainer, batch):
    permutations, corrupted_batch = sample_time_permutations(batch, np.random.default_rng(1)), deepcopy(batch)
    padding = ~batch.get_frame_mask().T
    (
        corrupted_batch.frames[padding],
        corrupted_batch.actions[padding[:, 1:]],
        corrupted_batch.rewards[padding[:, 1:]],
    ) = 7, 3, 9
    clean, corrupted = (
        evaluate_losses(trainer, batch, permutations),
        evaluate_losses(trainer, corrupted_batch, permutations),
    )
    assert clean[0] == corrupted[0]
    torch.testing.assert_close(clean[1], corrupted[1])


def test_fused_cross_entropy_passes_gradcheck():
    rng = np.random.default_rng(0)
    hidden, weight = (torch.tensor(rng.normal(size=shape), requires_grad=True) for shape in ((2, 3), (3, 22)))
    frames = torch.tensor([[0, 10], [1, 1]])
    assert torch.autograd.gradcheck(
        lambda *inputs: FusedCellCrossEntropy.apply(*inputs, frames, hidden.new_empty(0)), (hidden, weight)
    )


def test_kl_is_summed_over_variables_before_free_nats():
    posterior, uniform = torch.tensor([0.9, 0.1])[None, :, None], torch.full((1, 2, 1), 0.5)
    assert compute_kl_loss(posterior, uniform) == 1
    assert compute_kl_loss(posterior.repeat(1, 1, 10), uniform).item() == pytest.approx(3.6806, abs=1e-3)


@given(st.floats(-19, 19, width=32))
def test_twohot_target_has_value_as_mean(value):
    logits = torch.zeros(1, twohot.BIN_COUNT, requires_grad=True)
    (gradient,) = torch.autograd.grad(twohot.compute_loss(logits, torch.tensor([value])), logits)
    target = (1 / twohot.BIN_COUNT - gradient).clamp(min=1e-12)
    assert (target > 1e-6).sum() <= 2
    assert twohot.compute_mean(target.log()).item() == pytest.approx(value, abs=1e-3)


def test_lambda_returns_stop_at_termination_and_ignore_worse_exploratory_action():
    values, rewards, continues = torch.tensor([[0.0], [2], [50]]), torch.tensor([[1.0], [-3]]), torch.tensor([[1], [0]])
    for is_policy_action, bootstrap in (True, 2 + RETURN_LAMBDA * (-3 - 2)), (False, 2):
        trajectories = Trajectories(None, None, rewards, continues, torch.tensor([[True], [is_policy_action]]))
        assert compute_lambda_returns(trajectories, values, 0.5)[:, 0].tolist() == pytest.approx(
            [1 + 0.5 * bootstrap, -3]
        )
