"""Agents to copy and change. They import nothing from Lookahead Lab."""
