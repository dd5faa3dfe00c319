"""Splits long sequences, so that no single call into C runs for long or exceeds the processor's cache."""

from collections.abc import Iterator, Sequence

CHUNK_SIZE = 4096


def iterate_chunks[T](items: Sequence[T]) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), CHUNK_SIZE):
        yield items[start : start + CHUNK_SIZE]
