"""Measures steps and updates per second against the peers on one core, peak memory, and a memory task."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

from agents.dreamer.settings import ArcSettings
from agents.dreamer.training.trainer import Trainer
from engine.arc.batched_env import BatchedEnv
from engine.arc.env import ArcEnv
from tests.agents.dreamer.recall_env import compute_recall_rate, create_recall_trainer
from tests.arc_factories import create_arcle_env, create_task, create_task_data, sample_selection
from tests.benchmarks.arc_peers import create_jaxarc_workload, create_sheeprl_update
from tests.benchmarks.common import BenchmarkReport
from tests.maze_factories import ROOT

BATCH_SIZE, EPISODE_LENGTH = 1024, 16


def measure_rates(*workloads):
    """Each workload is (function, units per call). They are interleaved, so that all see the same noise."""
    times = [[] for _ in workloads]
    for _ in range(12):
        for (run_workload, _), durations in zip(workloads, times, strict=True):
            start_time = process_time()
            run_workload()
            durations.append(process_time() - start_time)
    return [amount / median(durations[1:]) for (_, amount), durations in zip(workloads, times, strict=True)]


def create_batched_workload(task):
    """Random selector actions, with the selection, the reward and a reset."""
    env, rows = BatchedEnv(task.demonstrations, "large", EPISODE_LENGTH), np.arange(BATCH_SIZE)
    action_sequences = np.random.default_rng(0).integers(len(env.action_table), size=(EPISODE_LENGTH, BATCH_SIZE))

    def run_workload():
        env.reset(rows * 0)
        for actions in action_sequences:
            env.step(rows, actions)

    return run_workload, EPISODE_LENGTH * BATCH_SIZE * env.demonstration_count


def create_single_step_workload(env):
    rng = np.random.default_rng(0)
    actions = [{"selection": sample_selection(rng, (5, 5)), "operation": rng.integers(34)} for _ in range(2000)]

    def run_workload():
        for index, action in enumerate(actions):
            if index % 100 == 0:
                env.reset()
            env.step(action)

    return run_workload, len(actions)


def compare_updates(report, side):
    settings = ArcSettings.from_values(actions="large")
    trainer = Trainer(BatchedEnv(create_task(np.sort, shape=(side, side)).demonstrations, "large", 4), settings)
    trainer.train_round()
    # Use full-length episodes, so that skipping padding gives no advantage over sheeprl.
    batch = trainer.replay_buffer.sample(settings.batch_size, trainer.rng)
    batch.lengths[:] = settings.episode_limit
    agent, (update, peer_parameter_count) = trainer.agent, create_sheeprl_update(trainer.env, settings)
    rate, peer_rate = measure_rates((lambda: agent.update(batch), 1), (update, 1))
    report.check_target(
        f"Updates per second on {side}x{side}, and sheeprl's", *compare_rates(rate, peer_rate, 2, ".1f")
    )
    networks = agent.recurrent_encoder, agent.actor_critic
    parameter_count = sum(parameter.numel() for network in networks for parameter in network.parameters())
    report.add_measurement("  Parameters", f"{parameter_count:,} / {peer_parameter_count:,}")


def compare_rates(rate, peer_rate, factor, format_spec=",.0f"):
    return (
        f"{rate:{format_spec}} / {peer_rate:{format_spec}} = {rate / peer_rate:.1f}x",
        f"{factor}x",
        rate >= factor * peer_rate,
    )


def measure_peak_megabytes():
    """Return the peak resident memory of `arc train` on ten 30x30 demonstrations."""
    with TemporaryDirectory() as directory:
        (file := Path(directory, "large.json")).write_text(
            json.dumps(create_task_data(np.sort, shape=(30, 30), pairs=10))
        )
        command = ["arc", "train", file, "--agent", "dreamer-invariant", "--seconds", "10", "--out", f"{directory}/run"]
        subprocess.run([sys.executable, ROOT / "main.py", *command], check=True, capture_output=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    report, task = BenchmarkReport(), create_task(np.sort, shape=(5, 5))
    peak = measure_peak_megabytes()
    report.check_target("Peak memory on 30x30", f"{peak:,.0f} MB", "< 1,500 MB", peak < 1500)
    rate, *peer_rates = measure_rates(
        create_batched_workload(task), *(create_jaxarc_workload(task, batch) for batch in (256, 1024, 4096))
    )
    report.check_target(
        "Batched steps per second, and jaxarc's at its best batch", *compare_rates(rate, max(peer_rates), 2)
    )
    report.check_target("The same, and jaxarc's reference figure", *compare_rates(rate, 352_000, 2))
    single = measure_rates(
        create_single_step_workload(ArcEnv(task)), create_single_step_workload(create_arcle_env(task))
    )
    report.check_target("Single steps per second, and arcle's", *compare_rates(*single, 5))
    for side in 5, 10, 30:
        compare_updates(report, side)
    for seed in range(3):
        trainer = create_recall_trainer(
            cue_count=3, seed=seed, memory=32, hidden=32, latents=8, guided=16, branches=0, batch_size=16
        )
        while compute_recall_rate(trainer) < 1 and trainer.round_count < 400:
            trainer.train_round()
        rate = compute_recall_rate(trainer)
        report.check_target(
            "One of 3 cues, after 2 blank frames", f"{rate:.0%} at update {trainer.round_count}", "100%", rate == 1
        )
    report.exit_with_status()
