"""A trained model: the bundled one, a run's latest checkpoint, or a safetensors file."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Self

import numpy as np
import torch

from agents.devices import select_device
from agents.mapo.confidence.calibration import ConfidenceModel
from agents.mapo.encoding.encoder_loading import ProgressCallback, load_encoder
from agents.mapo.encoding.text_encoder import TextEncoder
from agents.mapo.learner import TableLearner
from agents.mapo.manifests import load_latest_state, parse_settings
from agents.mapo.models.encoder_decoder import NeuralSymbolicMachine, create_network
from agents.mapo.models.migration import Weights, migrate_weights
from agents.mapo.models.model_file import read_model_file, translate_model_errors, write_model_file
from agents.mapo.models.weight_codec import WeightCodec
from agents.mapo.synthesis.vocabulary import Vocabulary
from engine.runs.learner import Json

BUNDLED_MODEL_PATH = Path(str(resources.files("assets") / "model" / "mapo.safetensors"))

type EnsembleWeights = list[Weights]


@dataclass(frozen=True, eq=False)
class ParserModel:
    ensemble: list[NeuralSymbolicMachine]
    text_encoder: TextEncoder
    vocabulary: Vocabulary
    beam_width: int
    confidence_model: ConfidenceModel

    @classmethod
    def from_path(
        cls, path: Path | None = None, encoder: str | None = None, progress: ProgressCallback = lambda done, total: None
    ) -> Self:
        """`encoder` overrides the stored location of the text encoder that the model was trained with."""
        path = path or BUNDLED_MODEL_PATH
        # This also limits torch to one thread, so it precedes the text encoder's first pass.
        device = select_device("cpu")
        with translate_model_errors(path):
            metadata, members = _read_run(path) if path.is_dir() else read_model_file(path)
            vocabulary = Vocabulary.from_stored(metadata.get("vocabulary"))
            text_encoder = load_encoder(encoder or metadata["encoder"], progress)
            text_encoder.verify_fingerprint(metadata["fingerprint"])
            ensemble = _build_ensemble(members, vocabulary, text_encoder, metadata.get("tuned_layers", 0), device)
            return cls(
                ensemble, text_encoder, vocabulary, int(metadata["beam"]), ConfidenceModel.from_metadata(metadata)
            )


def _build_ensemble(
    members: EnsembleWeights, vocabulary: Vocabulary, encoder: TextEncoder, tuned_layer_count: int, device: torch.device
) -> list[NeuralSymbolicMachine]:
    hidden_size, ensemble = len(members[0]["word.bias"]), []
    for weights in members:
        network = create_network(vocabulary, hidden_size, encoder, tuned_layer_count, np.random.default_rng(0), device)
        codec = WeightCodec(network)
        codec.load_weights(migrate_weights(weights, vocabulary, vocabulary, codec.get_weights()))
        network.optimize_for_inference()
        ensemble.append(network)
    return ensemble


def _read_run(path: Path) -> tuple[Json, EnsembleWeights]:
    manifest, state = load_latest_state(path)
    settings = parse_settings(manifest)
    metadata = {
        "encoder": settings.encoder,
        "fingerprint": state["encoder"],
        "vocabulary": state.get("vocabulary"),
        "tuned_layers": settings.tuned_layer_count,
        "beam": settings.beam_width,
    } | ConfidenceModel.from_evaluation(state["exam"]).to_metadata()
    return metadata, [member["averaged"] for member in state["members"]]


def export_model(learner: TableLearner, path: Path) -> Json:
    """Round the model of `learner` to half precision, write it to `path`, and return its development metrics."""
    members = []
    for codec in map(WeightCodec, learner.ensemble):
        members.append({name: weight.astype(np.float16) for name, weight in codec.get_weights().items()})
        codec.load_weights(members[-1])
    metrics = learner.evaluate_dev_set().compute_metrics()
    metadata = {
        "encoder": learner.settings.encoder,
        "fingerprint": learner.text_encoder.fingerprint,
        "vocabulary": learner.vocabulary.to_stored(),
        "tuned_layers": learner.settings.tuned_layer_count,
        "beam": learner.settings.beam_width,
        "steps": learner.step_count,
    }
    write_model_file(path, metadata | metrics, members)
    return metrics
