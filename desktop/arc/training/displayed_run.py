"""What the ARC panels read from a run, whether it is training or replayed."""

from collections.abc import Mapping

from agents.dreamer.settings import AGENT_TITLES
from engine.runs.metrics import Curve
from engine.runs.run_directory import Manifest
from engine.runs.runner import RunView
lazy from agents.dreamer.inspection.snapshot import ArcSnapshot


class DisplayedRun:
    manifest: Manifest
    published_state: RunView[ArcSnapshot] | None = None
    curves: Mapping[str, Curve]
    # For a fork, the curves of its parent run.
    parent_curves: Mapping[str, Curve] | None = None
    # For a replay, its last step.
    end_step: int | None = None

    @property
    def has_failed(self) -> bool:
        return False

    @property
    def agent_name(self) -> str:
        return self.manifest.settings.get("agent", next(iter(AGENT_TITLES)))

    @property
    def action_set(self) -> str:
        return self.manifest.settings.get("actions", "cells")

    @property
    def is_cells(self) -> bool:
        return self.action_set == "cells"

    @property
    def snapshot(self) -> ArcSnapshot | None:
        return self.published_state.snapshot if self.published_state else None
