"""Benchmark workloads for jaxarc and sheeprl."""

import numpy as np

from agents.dreamer.models import twohot
from agents.dreamer.models.world_model import DECODER_WIDTH

JAX_STEPS = 16


def create_jaxarc_workload(task, batch_size):
    """JIT-compiled, vectorized over the batch and scanned over time, with planes no larger than the grids."""
    import jax
    import jax.numpy as jnp
    from jaxarc import Action, Environment, JaxArcConfig
    from jaxarc.configs import DatasetConfig
    from jaxarc.types import JaxArcTask
    from jaxarc.utils.buffer import stack_task_list

    inputs, outputs = (jnp.array(np.stack(grids), jnp.int32) for grids in zip(*task.demonstrations, strict=True))
    (count, height, width), mask = inputs.shape, jnp.ones(inputs.shape, bool)
    pairs = inputs, mask, outputs, mask, count
    dataset = DatasetConfig(max_grid_height=height, max_grid_width=width, max_train_pairs=count, max_test_pairs=count)
    env = Environment(JaxArcConfig(dataset=dataset), stack_task_list([JaxArcTask(*pairs, *pairs, jnp.array(0))]))
    rng = np.random.default_rng(0)
    actions = Action(
        jnp.array(rng.integers(35, size=(JAX_STEPS, batch_size)), jnp.int32),
        jnp.array(rng.random((JAX_STEPS, batch_size, height, width)) < 0.3),
    )
    initial_states, _ = jax.vmap(env.reset)(jax.random.split(jax.random.PRNGKey(0), batch_size))

    def step_batch(states, action):
        states, timestep = jax.vmap(env.step)(states, action)
        return states, timestep.reward

    run_episodes = jax.jit(lambda states, actions: jax.lax.scan(step_batch, states, actions))
    return lambda: jax.block_until_ready(run_episodes(initial_states, actions)), JAX_STEPS * batch_size


def create_sheeprl_update(env, settings):
    """sheeprl's `train` at our sizes. The observation size equalizes the encoder and decoder parameter counts."""
    import gymnasium
    import hydra
    import torch
    from lightning import Fabric
    from omegaconf import OmegaConf
    from sheeprl.algos.dreamer_v3.agent import build_agent
    from sheeprl.algos.dreamer_v3.dreamer_v3 import train
    from sheeprl.algos.dreamer_v3.utils import Moments
    from sheeprl.utils.utils import dotdict

    shape, actions = (env.max_episode_length + 1, settings.batch_size), len(env.action_table)
    model = {
        "discrete_size": settings.class_count,
        "stochastic_size": settings.latent_count,
        "recurrent_model.recurrent_state_size": settings.recurrent_size,
        "transition_model.hidden_size": settings.hidden_size,
        "representation_model.hidden_size": settings.hidden_size,
        "observation_model.dense_units": DECODER_WIDTH,
        "reward_model.bins": twohot.BIN_COUNT,
    }
    algo = {f"world_model.{name}": value for name, value in model.items()} | {
        "dense_units": settings.hidden_size,
        "mlp_layers": 1,
        "horizon": settings.horizon,
        "critic.bins": twohot.BIN_COUNT,
        "per_rank_sequence_length": shape[0],
        "per_rank_batch_size": shape[1],
        "cnn_keys.encoder": "[]",
        "cnn_keys.decoder": "[]",
        "mlp_keys.encoder": "[grid]",
    }
    with hydra.initialize_config_module("sheeprl.configs", version_base="1.3"):
        overrides = ["exp=dreamer_v3", "env=dummy", *(f"algo.{name}={value}" for name, value in algo.items())]
        composed = hydra.compose("config", overrides)
    config = dotdict(OmegaConf.to_container(composed, resolve=True))
    width = round(
        env.cell_count * (4 * settings.hidden_size + 11 * DECODER_WIDTH) / (settings.hidden_size + DECODER_WIDTH)
    )
    fabric, space = (
        Fabric(accelerator="cpu", devices=1),
        gymnasium.spaces.Dict(grid=gymnasium.spaces.Box(0, 1, (width,))),
    )
    torch.distributions.Distribution.set_default_validate_args(False)
    *networks, target_critic, _ = build_agent(fabric, [actions], False, config, space)
    named_networks = zip(("world_model", "actor", "critic"), networks, strict=True)
    optimizers = fabric.setup_optimizers(
        *(
            hydra.utils.instantiate(config.algo[name].optimizer, params=network.parameters(), _convert_="all")
            for name, network in named_networks
        )
    )
    data = {name: torch.zeros(*shape, 1) for name in ("rewards", "terminated", "truncated", "is_first")}
    data |= {"grid": torch.rand(*shape, width).round(), "actions": torch.eye(actions)[torch.randint(actions, shape)]}
    moments, parameter_count = Moments(), sum(weight.numel() for network in networks for weight in network.parameters())
    return lambda: train(
        fabric, *networks, target_critic, *optimizers, data, None, config, False, [actions], moments
    ), parameter_count
