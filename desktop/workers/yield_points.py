"""Makes background threads call `yield_gil` inside long operations, whose code knows nothing of the window.

`sys.monitoring` reports the first start of every function. The event is then disabled for any function that is not
a yield point, so other code runs at full speed, and a module need not be imported before the points are installed.
"""

import atexit
import sys
from types import CodeType

from engine.runs.gil_scheduler import yield_gil

EVERY_FUNCTION = "*"
# By module, the qualified names of functions that a long operation starts or resumes every few milliseconds.
YIELD_POINTS = {
    # Loading a learner imports thousands of modules.
    "importlib._bootstrap": ["_find_and_load"],
    # Loading or compiling a numba function.
    "numba.core.compiler_machinery": ["PassManager._runPass"],
    "llvmlite.binding.ffi": ["_lib_fn_wrapper.__call__"],
    # Training steps.
    "torch.nn.modules.module": ["Module._call_impl"],
    "agents.mapo.training.memory_buffer": ["MemoryBuffer.__getitem__"],
    "agents.mapo.synthesis.grammar": ["GrammarNode.__init__"],
    # Building a maze snapshot.
    "agents.gats.models.world_model": ["WorldModel._predict_frame"],
    "agents.gats.inspection.route_explanation": ["RouteExplanation._imagine_steps"],
    # Searching for ARC hypotheses.
    "engine.arc.cells.hypothesis_search": [EVERY_FUNCTION],
    "engine.arc.cells.observer": [EVERY_FUNCTION],
    # Loading ARC tasks.
    "engine.arc.library": [EVERY_FUNCTION],
    "engine.arc.tasks": ["parse_task"],
    # Loading a table.
    "engine.chunks": ["iterate_chunks"],
    "engine.tables.limits": ["check_size"],
    "engine.tables.cells.measures": ["parse_measure", "DigitGrid.__init__"],
    "engine.tables.model.columns": ["Column.__init__", "DictionaryEncoder.add_texts"],
    "engine.tables.model.summary_rows": ["_SummaryScan._add_rows"],
}
# Not one of the ids that are reserved for debuggers, coverage tools, profilers and optimizers.
MONITORING_TOOL_ID, MONITORING_TOOL_NAME = 4, "lookahead-lab"
MONITORED_EVENTS = sys.monitoring.events.PY_START, sys.monitoring.events.PY_RESUME


def install_yield_points() -> None:
    """Does nothing if they are already installed."""
    if sys.monitoring.get_tool(MONITORING_TOOL_ID) is None:
        sys.monitoring.use_tool_id(MONITORING_TOOL_ID, MONITORING_TOOL_NAME)
        for event in MONITORED_EVENTS:
            sys.monitoring.register_callback(MONITORING_TOOL_ID, event, _on_function_entry)
        sys.monitoring.set_events(MONITORING_TOOL_ID, sum(MONITORED_EVENTS))


@atexit.register
def remove_yield_points() -> None:
    """Also runs at exit, since the callback would raise once the interpreter has cleared this module's globals."""
    if sys.monitoring.get_tool(MONITORING_TOOL_ID) == MONITORING_TOOL_NAME:
        sys.monitoring.free_tool_id(MONITORING_TOOL_ID)


def _on_function_entry(code: CodeType, instruction_offset: int) -> object:
    names = YIELD_POINTS.get(sys._getframe(1).f_globals.get("__name__", ""), ())
    if code.co_qualname not in names and EVERY_FUNCTION not in names:
        return sys.monitoring.DISABLE
    yield_gil()
    return None
