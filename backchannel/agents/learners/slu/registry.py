"""SLU learners and encoders by name."""

from backchannel.agents.learners.config import DEFAULT_LEARNER, LearnerConfig
from backchannel.agents.learners.slu.blame import Blame
from backchannel.agents.learners.slu.ips import Ips, OracleIps
from backchannel.agents.learners.slu.supervised import Supervised
from backchannel.agents.slu.architecture import Architecture
from backchannel.errors import choose
from backchannel.language.encoder import DEFAULT_ENCODER

LEARNERS = {
    "overall": LearnerConfig(Ips, {"attribution": "overall", "every_domain": True}),
    "positive": LearnerConfig(Ips, {"attribution": "positive"}),
    "propensity": LearnerConfig(Ips, {"attribution": "propensity"}),
    "prop-all": LearnerConfig(Ips, {"attribution": "propensity", "every_domain": True}),
    "adva-uni": LearnerConfig(Ips, {"attribution": "adva-uni"}),
    "adva-prop": LearnerConfig(Ips, {"attribution": "adva-prop"}),
    "oracle": LearnerConfig(OracleIps, {"attribution": "oracle"}),
    DEFAULT_LEARNER: LearnerConfig(Blame),
}

_FROZEN_PREFIX = "frozen:"
_FROZEN_NAMES = {
    "frozen": DEFAULT_ENCODER,
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}

PAPER = Architecture(encoder="distilbert/distilbert-base-uncased", shared=False, dropout=0.1, word_dropout=0)
# From the paper's appendix.
_PAPER_SUPERVISED = {
    "batch_size": 16,
    "learning_rate": 5e-4,
    "domain_rate": 0.2,
    "epochs": 10,
    "unfreezing": 0.2,
    "weight_decay": 0,
    "max_steps": 100_000,
    "calibration": 0,
}
_PAPER_BANDIT = {"batch_size": 16, "weight_decay": 0, "epochs": 5, "min_steps": 200, "max_steps": 100_000}
# The learning rates of the domain classifier and of the other models, for SNIPS with argmax feedback.
_PAPER_RATES = {"propensity": (1e-5, 5e-5), "prop-all": (1e-5, 1e-5), "adva-uni": (5e-6, 1e-5)}
_PAPER_OTHER_RATES = (5e-6, 5e-5)

_FINE_TUNING = {"batch_size": 32, "learning_rate": 2e-4, "head_rate": 10, "weight_decay": 0.01, "max_steps": 1200}
_SUPERVISED_FINE_TUNING = _FINE_TUNING | {"learning_rate": 3e-4, "epochs": 15, "max_steps": 3000}

# The settings for a few labels underfit many. Those get the run that a log does.
_FEW_LABELS = 4000
_MANY_LABELS = Blame.defaults.model_dump(include={"batch_size", "learning_rate", "weight_decay"}) | {"max_steps": 3600}

_FROZEN_FEW_LABELS = {"epochs": 70, "min_steps": 200, "max_steps": 1500, "weight_decay": 0.25, "augmentation": 0.9}
_FROZEN_FROM_LOG = {"batch_size": 64, "max_steps": 3200, "epochs": 16, "min_steps": 300}
_FROZEN_MANY_LABELS = _MANY_LABELS | {"batch_size": 64, "max_steps": 3200, "epochs": 16, "calibration": 0.05}


def find_architecture(encoder: str) -> Architecture:
    if encoder == "paper":
        return PAPER
    if encoder in _FROZEN_NAMES or encoder.startswith(_FROZEN_PREFIX):
        name = _FROZEN_NAMES.get(encoder, encoder.removeprefix(_FROZEN_PREFIX))
        return Architecture(encoder=name, frozen=True, width=128, dropout=0.25, word_dropout=0.1)
    architecture = Architecture(encoder=encoder)
    if architecture.is_light:
        return architecture
    return Architecture(encoder=encoder, dropout=0.1, word_dropout=0.07)


def supervised_config(architecture: Architecture, n_labelled: int = 0) -> LearnerConfig:
    if architecture == PAPER:
        return LearnerConfig(Supervised, _PAPER_SUPERVISED)
    if architecture.is_fine_tuned:
        return LearnerConfig(Supervised, _SUPERVISED_FINE_TUNING)
    if architecture.frozen:
        return LearnerConfig(Supervised, _FROZEN_MANY_LABELS if n_labelled > _FEW_LABELS else _FROZEN_FEW_LABELS)
    if n_labelled > _FEW_LABELS:
        return LearnerConfig(Supervised, _MANY_LABELS)
    return LearnerConfig(Supervised)


def find_learner(learner: str | type, architecture: Architecture) -> LearnerConfig:
    """A learner by its name or class, with the settings that suit the encoder."""
    config = choose("SLU learner", learner, LEARNERS) if isinstance(learner, str) else LearnerConfig(learner)
    if architecture.is_light:
        return config
    if architecture.frozen:
        return config.with_settings(_FROZEN_FROM_LOG)
    if issubclass(config.learner_class, Ips):
        config = config.with_settings({"estimator_rate": 1e-4})
    if architecture != PAPER:
        return config.with_settings(_FINE_TUNING)
    if issubclass(config.learner_class, Ips):
        config = config.with_settings({"objective": "ratio"})
    domain_rate, rate = _PAPER_RATES.get(str(learner), _PAPER_OTHER_RATES)
    return config.with_settings(_PAPER_BANDIT, {"learning_rate": rate, "domain_rate": domain_rate / rate})
