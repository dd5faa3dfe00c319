"""Sends a signal to the current process at a fixed training step. As a script, it then runs `lookahead`."""

import os
import sys

from engine.runs import runner
from main import main

SIGNAL_STEP = 5


def inject_signal(signal_number, set_attribute=setattr):
    """Send `signal_number` with the first metrics from SIGNAL_STEP on, before any checkpoint is due."""
    record_samples = runner.MetricRecorder.record_samples

    def record_and_signal(self, samples, step, *arguments):
        record_samples(self, samples, step, *arguments)
        if step >= SIGNAL_STEP:
            runner.MetricRecorder.record_samples = record_samples
            os.kill(os.getpid(), signal_number)

    set_attribute(runner, "FIRST_CHECKPOINT_SECONDS", 10**6)
    set_attribute(runner, "CHECKPOINT_SECONDS", 10**6)
    set_attribute(runner.MetricRecorder, "record_samples", record_and_signal)


if __name__ == "__main__":
    inject_signal(int(sys.argv[1]))
    sys.exit(main(sys.argv[2:]))
