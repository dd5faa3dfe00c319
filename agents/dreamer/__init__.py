"""DreamerV3, its time-invariant form and a plain actor-critic, each learning one ARC task."""
