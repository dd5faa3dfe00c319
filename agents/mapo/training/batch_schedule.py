"""The order in which each network of the ensemble sees the training questions."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np

from engine.tables.datasets.wtq import Question
from engine.tables.model.table import Table

# A question with SQL is the only kind with both a person's wording and a program, so an epoch has it this often.
SQL_QUESTION_REPEATS = 3
# If an epoch has MIN_POOL_COUNT pools of this many batches, each pool is sorted, which halves the padding.
POOL_BATCH_COUNT, MIN_POOL_COUNT = 15, 10
# The questions of this many batches, with tables of similar width, are then sorted by length.
GROUP_BATCH_COUNT = 3
# One for each network of the largest ensemble.
MAX_CACHED_POOLS = 8


class BatchSchedule:
    def __init__(
        self, questions: Sequence[Question], load_table: Callable[[str], Table], batch_size: int, seed: int
    ) -> None:
        repeats = [SQL_QUESTION_REPEATS if question.sql else 1 for question in questions]
        self._questions, self._indices, self._seed = questions, np.repeat(np.arange(len(questions)), repeats), seed
        self._count_columns = cache(lambda name: len(load_table(name).columns))
        self._get_pool = lru_cache(MAX_CACHED_POOLS)(self._build_pool)
        self.batch_count = math.ceil(len(self._indices) / batch_size)

    def get_batch(self, member: int, epoch: int, batch: int) -> list[int]:
        """Return the indices of the questions, without repeats."""
        size = POOL_BATCH_COUNT if self.batch_count >= POOL_BATCH_COUNT * MIN_POOL_COUNT else 1
        batches = self._get_pool(member, epoch, batch - batch % size, size)
        return list(dict.fromkeys(batches[batch % size].tolist()))

    def _build_pool(self, member: int, epoch: int, start: int, size: int) -> list[np.ndarray]:
        order = np.random.default_rng([self._seed, member, epoch]).permutation(self._indices)
        batches = np.array_split(order, self.batch_count)[start : start + size]
        return self._sort_pool(np.concatenate(batches).tolist(), len(batches)) if size > 1 else batches

    def _sort_pool(self, indices: list[int], batch_count: int) -> list[np.ndarray]:
        """Questions without a program are kept together, since only their buffers are large and sampled from."""
        questions = self._questions

        def has_program(index: int) -> bool:
            return bool(questions[index].program or questions[index].sql)

        indices.sort(key=lambda index: (has_program(index), self._count_columns(questions[index].table)))
        by_length = [
            *sorted(group.tolist(), key=lambda index: (has_program(index), len(questions[index].text)))
            for group in np.array_split(indices, math.ceil(batch_count / GROUP_BATCH_COUNT))
        ]
        batches = np.array_split(by_length, batch_count)
        # Consecutive updates should not be on similar questions.
        return [*batches[offset::GROUP_BATCH_COUNT] for offset in range(GROUP_BATCH_COUNT)]
