"""200 rounds of start, pause, edit, switch and close in random order. An argument gives another number."""

import sys
import tempfile
from pathlib import Path

from desktop.app.application import create_application
from tests.benchmarks.common import SEEDS, BenchmarkReport
from tests.benchmarks.window import configure_environment
from tests.desktop.stress_sequence import StressSequence
from tests.encoders import write_encoder

ROUNDS = 200

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data_directory:
        configure_environment(data_directory)
        report, application = BenchmarkReport(), create_application()
        (encoder := Path(data_directory) / "encoder").mkdir()
        rounds = StressSequence(SEEDS[0], write_encoder(encoder))
        rounds.run_rounds(int(sys.argv[1]) if sys.argv[1:] else ROUNDS)
        lost_edits = rounds.find_lost_edits()
    report.add_measurement(
        "Operations",
        ", ".join(
            f"{operation.replace('_', ' ')} {count}" for operation, count in sorted(rounds.operation_counts.items())
        ),
    )
    report.add_measurement(
        "Edits applied", f"{len(rounds.applied_subgoals)} subgoals, {len(rounds.typed_lines)} lines of programs"
    )
    for name, failures in (
        ("Errors", rounds.errors),
        ("Threads left", rounds.leaked_threads),
        ("Edits lost", lost_edits),
    ):
        report.check_target(name, str(len(failures)), "0", not failures)
        for failure in failures[:10]:
            report.add_measurement("", str(failure))
    report.exit_with_status()
