"""The MAPO learner, which the runner steps."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from agents.devices import select_device
from agents.mapo.confidence.evaluation import EVALUATION_BATCH_SIZE, Evaluation
from agents.mapo.data.corpus import Corpus
from agents.mapo.data.question_sets import QuestionSet, load_calibration_questions
from agents.mapo.data.training_questions import collect_training_questions, load_question_table
from agents.mapo.encoding.text_encoder import TextEncoder
from agents.mapo.models.batches import QuestionBatch
from agents.mapo.models.decoding import score_programs
from agents.mapo.models.encoder_decoder import NeuralSymbolicMachine
from agents.mapo.models.model_file import read_model_file, translate_model_errors
from agents.mapo.models.parser import parse_examples
from agents.mapo.settings import TableSettings
from agents.mapo.snapshot import ScoredProgram, TableSnapshot, WatchedQuestion
from agents.mapo.synthesis.vocabulary import Vocabulary
from agents.mapo.training.batch_schedule import BatchSchedule
from agents.mapo.training.memory_buffer import MemoryBuffer
from agents.mapo.training.trainer import Trainer
from engine.errors import InputError
from engine.runs.learner import Json, MetricSample, State

# One batch of development questions is evaluated at this interval, or once per epoch if that is shorter.
EVALUATION_INTERVAL_STEPS = 40
WATCH_REFRESH_INTERVAL_STEPS = 3


class TableLearner:
    """A step updates one network of the ensemble on one batch. The networks share the memory buffers."""

    # A checkpoint of the default ensemble is about 60 MB, and two hours of training should write under 2 GB.
    max_checkpoint_bytes_per_second = 200_000

    def __init__(self, settings: TableSettings, questions: QuestionSet, encoder: TextEncoder) -> None:
        self.settings, self.text_encoder = settings, encoder
        self.step_count = self.episode_count = 0
        # Sampling runs the interpreter at every token, so a GPU is not faster.
        self._device = select_device(settings.device)
        self._rng = np.random.default_rng(settings.seed)
        self._load_table = partial(load_question_table, questions)
        train_questions = collect_training_questions(questions, settings)
        # A model that learns from generated tables is meant for analysts, so their questions calibrate it.
        dev_questions = questions.dev_questions + (
            load_calibration_questions() if settings.generated_table_count else []
        )
        self._train_questions, self._dev_questions = train_questions, dev_questions
        self._questions = (*train_questions, *dev_questions)
        self._schedule = BatchSchedule(train_questions, self._load_table, settings.batch_size, settings.seed)
        self._real_question_count = len(questions.train_questions)
        self._batches_per_epoch = self._schedule.batch_count
        self._build_components(Vocabulary.from_language(settings.language == "paper"))
        self._watched_index = 0
        self._watched: WatchedQuestion | None = None

    def _build_components(self, vocabulary: Vocabulary) -> None:
        """Create everything that depends on `vocabulary`."""
        settings, encoder, self.vocabulary = self.settings, self.text_encoder, vocabulary
        self._trainers = [
            Trainer(settings, vocabulary, encoder, self._rng, self._device) for _ in range(settings.ensemble_size)
        ]
        self._train_corpus = self._dev_corpus = Corpus(self._train_questions, self._load_table, encoder, vocabulary)
        if self._dev_questions != self._train_questions:
            self._dev_corpus = Corpus(self._dev_questions, self._load_table, encoder, vocabulary)
        self._memory = MemoryBuffer(self._train_corpus, settings.buffer_size * settings.use_initial_search)
        self._evaluation = Evaluation(self._dev_corpus)

    @property
    def ensemble(self) -> list[NeuralSymbolicMachine]:
        """The averaged networks, which are used for inference."""
        return [trainer.averaged_network for trainer in self._trainers]

    def _load_initial_model(self, path: Path) -> None:
        with translate_model_errors(path):
            metadata, members = read_model_file(path)
            self.text_encoder.verify_fingerprint(metadata["fingerprint"])
            if (hidden_size := len(members[0]["word.bias"])) != self.settings.hidden_size:
                raise InputError(f"The model in {path} needs --units {hidden_size}.")
            for index, trainer in enumerate(self._trainers):
                trainer.load_weights(members[index % len(members)], Vocabulary.from_stored(metadata.get("vocabulary")))

    def step(self) -> list[MetricSample]:
        settings = self.settings
        # Not in the constructor, so that a run resumes without the file.
        if settings.initial_model and not self.step_count:
            self._load_initial_model(Path(settings.initial_model))
        update_count, member = divmod(self.step_count, settings.ensemble_size)
        epoch, batch = divmod(update_count, self._batches_per_epoch)
        indices = self._schedule.get_batch(member, epoch, batch)
        metrics = self._trainers[member].update(self._train_corpus, self._memory, indices, epoch)
        self.step_count, self.episode_count = self.step_count + 1, self.episode_count + len(indices)
        metrics.append(MetricSample("buffer/coverage", self._memory.compute_coverage(self._real_question_count)))
        interval = min(EVALUATION_INTERVAL_STEPS, max(4, self._batches_per_epoch))
        if self.step_count % interval == 0 and (size := len(self._dev_corpus)):
            start = (self.step_count // interval - 1) * EVALUATION_BATCH_SIZE
            dev_indices = [(start + offset) % size for offset in range(min(size, EVALUATION_BATCH_SIZE))]
            self._evaluation.evaluate_questions(self.ensemble, dev_indices, settings.beam_width)
            metrics.append(MetricSample("dev/accuracy", self._evaluation.accuracy or 0.0))
        return metrics

    def validate_edit(self, edit: Json) -> str:
        index = edit.get("watch")
        if not (type(index) is int and 0 <= index < len(self._questions)):
            raise InputError(
                f"There is no such question to watch: index {index!r} is not in range({len(self._questions)})."
            )
        return f"Watch question {self._questions[index].id}"

    def apply_edit(self, edit: Json) -> None:
        self._watched_index = edit["watch"]

    def create_snapshot(self, allow_cached: bool = False) -> TableSnapshot:
        watched = self._watched
        age = self.step_count - watched.step if watched and watched.question_index == self._watched_index else -1
        if not (watched and allow_cached and 0 <= age < WATCH_REFRESH_INTERVAL_STEPS):
            watched = self._watched = self._inspect_question(self._watched_index)
        epoch = self.step_count / self.settings.ensemble_size / self._batches_per_epoch
        is_warm_start = epoch < self.settings.warm_start_epochs
        coverage = self._memory.compute_coverage(self._real_question_count)
        return TableSnapshot(
            self._questions, len(self._train_corpus), epoch, is_warm_start, coverage, self._evaluation.accuracy, watched
        )

    def _inspect_question(self, index: int) -> WatchedQuestion:
        dev_index = index - len(self._train_corpus)
        example = self._train_corpus[index] if dev_index < 0 else self._dev_corpus[dev_index]
        problem, target = example.problem, self._questions[index].target
        candidates = parse_examples(self.ensemble, [example], self.settings.beam_width)[0].candidates
        beam_programs = tuple(
            ScoredProgram(problem.format_program(program), answer, probability, target.accepts_prediction(answer))
            for program, answer, probability, *_ in candidates
        )
        buffer_programs = self._score_buffer(index) if dev_index < 0 else None
        return WatchedQuestion(index, self.step_count, problem.table_index.table, beam_programs, buffer_programs)

    @torch.no_grad()
    def _score_buffer(self, index: int) -> tuple[ScoredProgram, ...]:
        """Return the buffered programs of training question `index`, most probable first."""
        if not (leaves := self._memory[index].leaves):
            return ()
        problem, inputs = self._train_corpus[index]
        batch = QuestionBatch.from_inputs([inputs], self._device)
        scores = [score_programs(network, network.encode_questions(batch), [leaves]) for network in self.ensemble]
        programs = []
        for leaf, probability in zip(leaves, torch.stack(scores).exp().mean(0).tolist(), strict=True):
            answer = leaf.prefix.last_result.to_answer(problem.table_index.table)
            programs.append(ScoredProgram(problem.format_program(leaf.prefix.program), answer, probability, True))
        return tuple(sorted(programs, key=lambda program: -program.probability))

    def evaluate_dev_set(self) -> Evaluation:
        """Evaluate the current model on every development question."""
        evaluation = Evaluation(self._dev_corpus)
        evaluation.evaluate_questions(self.ensemble, range(len(self._dev_corpus)), self.settings.beam_width)
        return evaluation

    def compute_result(self, allow_cached: bool = False) -> Json:
        evaluation = self._evaluation if allow_cached else self.evaluate_dev_set()
        coverage = self._memory.compute_coverage(self._real_question_count)
        result = {"steps": self.step_count, "buffer_coverage": coverage} | evaluation.compute_metrics()
        # A model that is evaluated on its own training questions is a gold model, whose output is its programs.
        if self._dev_corpus is self._train_corpus and not allow_cached:
            result["programs"] = evaluation.predicted_programs
        return result

    def get_state(self) -> State:
        return {
            "steps": self.step_count,
            "episodes": self.episode_count,
            "chance": self._rng.bit_generator.state,
            "encoder": self.text_encoder.fingerprint,
            "vocabulary": self.vocabulary.to_stored(),
            "members": [trainer.get_state() for trainer in self._trainers],
            "memory": self._memory.get_state(),
            "exam": self._evaluation.get_state(),
            "watching": self._watched_index,
        }

    def set_state(self, state: State) -> None:
        self.text_encoder.verify_fingerprint(state["encoder"])
        # A resumed run keeps its vocabulary, which indexes both its weights and its buffered programs.
        vocabulary = Vocabulary.from_stored(state.get("vocabulary"))
        if vocabulary.to_stored() != self.vocabulary.to_stored():
            self._build_components(vocabulary)
        self.step_count, self.episode_count, self._watched_index = state["steps"], state["episodes"], state["watching"]
        self._rng.bit_generator.state = state["chance"]
        for trainer, member_state in zip(self._trainers, state["members"], strict=True):
            trainer.set_state(member_state)
        self._memory.set_state(state["memory"])
        self._evaluation.set_state(state["exam"])
        self._watched = None
