"""The policies of a run, one for each of the best hypotheses, and their ranking into attempts."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from agents.dreamer.cells.frames import FrameEncoder
from agents.dreamer.cells.policy import CellPolicy
from agents.dreamer.cells.trainer import CellTrainer
from agents.dreamer.settings import ArcSettings
from engine.arc.cells.env import CellEnv
from engine.arc.cells.evidence import Evidence
from engine.arc.cells.hypothesis_search import Candidate
from engine.arc.cells.observer import Observer, hash_grids
from engine.arc.cells.rules import Hypothesis
from engine.runs.learner import MetricSample, State

ATTEMPT_COUNT, MAX_MEMBER_COUNT = 2, 4
# A policy is trained until it has solved the demonstrations in this many consecutive rounds.
SOLVED_ROUND_COUNT = 2
# The limits for a hypothesis that fits the demonstrations, and for one that only comes closest.
MAX_ROUNDS, MAX_GUESS_ROUNDS = 40, 6


@dataclass(eq=False)
class Member:
    trainer: CellTrainer
    cost: float
    max_round_count: int
    solved_round_count: int = 0

    @property
    def is_trained(self) -> bool:
        return self.solved_round_count >= SOLVED_ROUND_COUNT or self.trainer.round_count >= self.max_round_count

    def train_round(self) -> list[MetricSample]:
        samples = self.trainer.train_round()
        self.solved_round_count = self.solved_round_count + 1 if self.trainer.episode.is_solved else 0
        return samples


class Population:
    def __init__(
        self, settings: ArcSettings, observer: Observer, env: CellEnv, test_hints: Evidence, subgoals: list[Evidence]
    ) -> None:
        self._settings, self._observer, self._env = settings, observer, env
        self._test_hints, self._subgoals = test_hints, subgoals
        # Best first, by a digest of the grids that each hypothesis gives. Those of earlier rankings come last.
        self.members: dict[str, Member] = {}

    def adopt_candidates(self, candidates: Sequence[Candidate]) -> None:
        """Rank the best `candidates` first, with new networks for those that have none."""
        adopted = {}
        for hypothesis, grids, cost, wrong_count in candidates[:ATTEMPT_COUNT]:
            key = sha256(hash_grids(grids)).hexdigest()
            adopted[key] = self.members.get(key) or Member(
                self._create_trainer(hypothesis), cost, MAX_GUESS_ROUNDS if wrong_count else MAX_ROUNDS
            )
        self.members = dict(list((adopted | self.members).items())[:MAX_MEMBER_COUNT])

    def find_untrained_member(self) -> Member | None:
        return next((member for member in list(self.members.values())[:ATTEMPT_COUNT] if not member.is_trained), None)

    def rank_attempts(self) -> list[Member]:
        """Return up to two members with different predictions, by demonstrations solved and then by rank."""
        members = sorted(self.members.values(), key=lambda m: -sum(m.trainer.episode.demonstration_correctness))
        attempts: dict[bytes, Member] = {}
        for member in members:
            attempts.setdefault(hash_grids(member.trainer.episode.grids[-len(self._test_hints) :]), member)
        return list(attempts.values())[:ATTEMPT_COUNT]

    def get_state(self) -> State:
        return {
            key: {
                "rank": rank,
                "hypothesis": member.trainer.policy.encoder.hypothesis.to_json(),
                "cost": member.cost,
                "max_rounds": member.max_round_count,
                "solved_rounds": member.solved_round_count,
                "trainer": member.trainer.get_state(),
            }
            for rank, (key, member) in enumerate(self.members.items())
        }

    def set_state(self, state: State) -> None:
        self.members = {}
        for key, stored in sorted(state.items(), key=lambda item: item[1]["rank"]):
            trainer = self._create_trainer(Hypothesis.from_json(stored["hypothesis"]))
            trainer.set_state(stored["trainer"])
            self.members[key] = Member(trainer, stored["cost"], stored["max_rounds"], stored["solved_rounds"])

    def _create_trainer(self, hypothesis: Hypothesis) -> CellTrainer:
        encoder, rng = FrameEncoder(hypothesis, self._observer), np.random.default_rng(self._settings.seed)
        policy = CellPolicy(encoder, len(self._env.output_shapes), self._settings, rng)
        return CellTrainer(policy, self._env, self._test_hints, self._subgoals)
