"""The names under which a run records the metrics of a user-supplied agent."""

import re
from functools import lru_cache

# The application records the metrics with these prefixes.
RESERVED_PREFIXES = "episode/", "evaluation/"
MAX_NAME_LENGTH = 80


def is_agent_metric(name: str) -> bool:
    return not name.startswith(RESERVED_PREFIXES)


@lru_cache(1024)
def format_metric_name(name: object) -> str:
    """Return a name that is one plain cell of metrics.csv, in a spreadsheet too."""
    text = re.sub(r"^\W|[^\w/. -]", "_", str(name))[:MAX_NAME_LENGTH] or "_"
    return text if is_agent_metric(text) else f"agent/{text}"
