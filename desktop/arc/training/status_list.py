"""A status button for each member of a run group, which also selects the member to display."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QPushButton, QSizePolicy, QWidget

from agents.dreamer.settings import AGENT_TITLES
from desktop.arc.training.charts import SHORT_AGENT_TITLES
from desktop.arc.training.run_group import GroupMember
from desktop.widgets.base.factories import create_hbox, format_tooltip


def format_member_status(member: GroupMember) -> str:
    if member.has_failed:
        return "stopped by an error"
    if not (snapshot := member.snapshot):
        return "loading"
    correctness, is_hinted = snapshot.best_solution.demonstration_correctness, member.used_test_hint
    if snapshot.solved_at_step is None:
        outcome = f"{sum(correctness)}/{len(correctness)} solved" + " with a test hint" * is_hinted
        return f"{outcome}, step {snapshot.step_count:,}"
    return f"{'fitted with a test hint' if is_hinted else '✓ solved'} at step {snapshot.solved_at_step:,}"


def format_search_progress(member: GroupMember, is_short: bool) -> str:
    if not (member.snapshot and (cells := member.snapshot.cells)):
        return ""
    if cells.is_search_finished:
        return "" if is_short else " · search finished"
    counts = cells.searched_state_count, member.manifest.settings["search_states"]
    return (" · search {}/{}" if is_short else " · searching: {} of up to {} states").format(*counts)


class RunStatusList(QWidget):
    # Argument: the member's index.
    member_selected = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.member_buttons = [QPushButton() for _ in AGENT_TITLES]
        group = QButtonGroup(self)
        for index, button in enumerate(self.member_buttons):
            button.setCheckable(True)
            button.setProperty("role", "agent-status")
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            group.addButton(button, index)
        self.setLayout(create_hbox(*((button, 1) for button in self.member_buttons)))
        group.idClicked.connect(self.member_selected)

    def show_runs(self, members: Sequence[GroupMember], selected_index: int) -> None:
        for index, button in enumerate(self.member_buttons):
            button.setVisible(index < len(members))
        for button, member in zip(self.member_buttons, members, strict=False):
            status, state = format_member_status(member), member.published_state
            text = f"{AGENT_TITLES[member.agent_name]}: {status}{format_search_progress(member, is_short=False)}"
            if state:
                text += f" · {state.snapshot.update_count:,} rounds in {state.seconds:.1f} s of training"
            short_text = (
                f"{SHORT_AGENT_TITLES[member.agent_name]}: {status}{format_search_progress(member, is_short=True)}"
            )
            button.setText(short_text if len(members) > 1 else text)
            button.setToolTip(format_tooltip(text + "\nClick to watch this agent." * (len(members) > 1)))
        self.member_buttons[selected_index].setChecked(True)
