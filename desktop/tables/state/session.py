"""The open table and program. Slow operations run in the background, and superseded results are discarded."""

from collections.abc import Callable
from functools import partial
from time import monotonic

from PySide6.QtCore import QObject, Signal

from desktop.tables.state.trace import ProgramTrace, trace_program
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.tables.language.completion import Completion, get_completions
from engine.tables.language.interpreter import Step
from engine.tables.model.column_format import FormatOverride
from engine.tables.model.table import Table

COLUMN_PARSE_SLICE_SECONDS = 0.1


class TableSession(QObject):
    table_changed = Signal(object)
    columns_parsed = Signal()
    trace_ready = Signal(object)

    def __init__(self, executor: BackgroundExecutor, parent: QObject) -> None:
        super().__init__(parent)
        self.executor = executor
        self.table: Table | None = None
        self.program_text = ""
        # None until a program has run on the current table.
        self.trace: ProgramTrace | None = None
        self._task_runners = self._trace_runner, self._parse_runner, self._format_runner, self._completion_runner = [
            LatestTaskRunner(executor) for _ in range(4)
        ]
        # The requested overrides, which `table` does not reflect until the background update finishes.
        self._format_overrides: dict[int, FormatOverride] = {}
        self._keep_total = False

    @property
    def is_busy(self) -> bool:
        return any(task_runner.is_busy for task_runner in self._task_runners)

    @property
    def is_trace_current(self) -> bool:
        """Whether `trace` reflects the current program and column formats."""
        return self.trace is not None and not (self._trace_runner.is_busy or self._format_runner.is_busy)

    def set_table(self, table: Table) -> None:
        self.discard_tasks()
        self.table, self.trace, self._format_overrides, self._keep_total = (
            table,
            None,
            dict(table.format_overrides),
            table.keep_total,
        )
        self.table_changed.emit(table)
        self.run_program(self.program_text)
        self._parse_remaining_columns(table)

    def set_column_format(self, index: int, override: FormatOverride) -> None:
        self._format_overrides[index] = override
        self._apply_options()

    def set_include_total_row(self, keep_total: bool) -> None:
        self._keep_total = keep_total
        self._apply_options()

    def run_program(self, text: str) -> None:
        self.program_text = text
        if self.table:
            self._trace_runner.submit_task(
                partial(trace_program, self.table, text, self._cached_steps), self._set_trace
            )

    def request_completions(self, cursor_offset: int, on_success: Callable[[list[Completion]], object]) -> None:
        if self.table:
            self._completion_runner.submit_task(
                partial(get_completions, self.table, self.program_text, cursor_offset, self._cached_steps), on_success
            )

    def discard_tasks(self) -> None:
        for task_runner in self._task_runners:
            task_runner.discard_task()

    @property
    def _cached_steps(self) -> list[Step]:
        return self.trace.steps if self.trace else []

    def _apply_options(self) -> None:
        if table := self.table:
            changed_overrides = {
                index: override
                for index, override in self._format_overrides.items()
                if override != table.format_overrides.get(index)
            }
            self._format_runner.submit_task(
                partial(table.with_options, changed_overrides, self._keep_total), self.set_table
            )

    def _set_trace(self, trace: ProgramTrace) -> None:
        self.trace = trace
        self.trace_ready.emit(trace)

    def _parse_remaining_columns(self, table: Table) -> None:
        """Parse columns for one time slice and reschedule, so that headers update and a new table need not wait."""
        unparsed_indices = [index for index in range(len(table.columns)) if not table.is_column_parsed(index)]

        def parse_columns() -> None:
            deadline = monotonic() + COLUMN_PARSE_SLICE_SECONDS
            for index in unparsed_indices:
                if monotonic() < deadline:
                    table.get_column_format(index)

        self.columns_parsed.emit()
        if unparsed_indices:
            self._parse_runner.submit_task(parse_columns, lambda _: self._parse_remaining_columns(table))
