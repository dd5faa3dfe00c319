"""The Runs workspace: compare, replay, fork and export runs, and run studies."""
