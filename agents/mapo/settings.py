"""The settings of a table run."""

from dataclasses import dataclass
from typing import Literal

from engine.errors import InputError
from engine.settings import Settings, declare_setting

DEFAULT_TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# Each head has an equal part of the hidden size.
ATTENTION_HEAD_COUNT = 4
GENERATED_QUESTIONS_PER_TABLE = 12


@dataclass(frozen=True)
class TableSettings(Settings):
    encoder: str = declare_setting(
        DEFAULT_TEXT_ENCODER, "Text encoder", "A BERT sentence encoder: its Hugging Face name or directory.", "Model"
    )
    tuned_layer_count: int = declare_setting(
        0,
        "Tuned layers",
        "Top layers of the text encoder that each network fine-tunes.",
        "Model",
        (0, 24),
        key="tuned_layers",
    )
    language: Literal["full", "paper"] = declare_setting(
        "full", "Language", "Every function of the table language, or the paper's 23.", "Model"
    )
    initial_model: str = declare_setting(
        "", "Initial model", "A model file whose weights training starts from.", "Model", key="init"
    )
    hidden_size: int = declare_setting(
        128, "Units", "Width of each network's layers; a multiple of 4.", "Model", (8, 512), key="units"
    )
    ensemble_size: int = declare_setting(
        3, "Ensemble", "Networks that are updated in rotation, and averaged to answer.", "Model", (1, 8), key="members"
    )
    beam_width: int = declare_setting(
        8, "Beam", "Programs kept at each token when answering.", "Model", (1, 64), key="beam"
    )
    batch_size: int = declare_setting(32, "Batch", "Questions in a step.", "Learning", (1, 1024), key="batch")
    learning_rate: float = declare_setting(0.002, "Learning rate", "Adam's step size.", "Learning", (0.0, 1.0))
    dropout: float = declare_setting(
        0.15, "Dropout", "Fraction of units set to zero in training.", "Learning", (0.0, 0.9)
    )
    weight_decay: float = declare_setting(
        0.05, "Weight decay", "AdamW's weight decay coefficient.", "Learning", (0.0, 1.0)
    )
    warm_start_epochs: int = declare_setting(
        3,
        "Warm start",
        "Epochs of maximum marginal likelihood training, before MAPO.",
        "MAPO",
        (0, 1000),
        key="warm_start",
    )
    min_buffer_weight: float = declare_setting(
        0.1, "Weight clipping", "The minimum weight of a question's buffer.", "MAPO", (0.0, 1.0), key="clip"
    )
    buffer_size: int = declare_setting(
        16,
        "Buffer",
        "Maximum programs per question; the least probable are dropped.",
        "MAPO",
        (1, 1000),
        key="buffer",
    )
    inside_samples: int = declare_setting(
        16, "Samples inside", "Programs sampled from each buffer per step.", "MAPO", (1, 1000)
    )
    spurious_discount: float = declare_setting(
        0.5,
        "Spurious discount",
        "How strongly programs that ignore the question are discounted.",
        "MAPO",
        (0.0, 10.0),
        key="luck_discount",
    )
    synthetic_questions_per_table: int = declare_setting(
        3,
        "Synthetic questions",
        "Additional questions generated from each training table by templates.",
        "MAPO",
        (0, 1000),
        key="drills",
    )
    generated_table_count: int | None = declare_setting(
        None,
        "Generated tables",
        "Tables of business data that are generated, each with its questions. By default, one for 16 training "
        "questions if there are at least 1,000.",
        "MAPO",
        (0, 100_000),
        key="generated_tables",
    )
    written_copy_count: int | None = declare_setting(
        None,
        "Written copies",
        "Copies of the bundled written questions; all but the first have altered tables. By default, 3 if there are "
        "at least 1,000 training questions.",
        "MAPO",
        (0, 10),
        key="written_copies",
    )
    use_initial_search: bool = declare_setting(
        True, "Initial search", "Fill the buffers by enumeration before learning.", "MAPO", key="search"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hidden_size % ATTENTION_HEAD_COUNT:
            raise InputError(f"--units must be a multiple of {ATTENTION_HEAD_COUNT}, not {self.hidden_size}.")
