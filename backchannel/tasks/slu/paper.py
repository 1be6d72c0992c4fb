"""The feedback attribution paper's setting and figures (Falke and Lehnen 2021). The figures are quoted."""

from typing import TYPE_CHECKING

from backchannel.tasks.metrics import QuotedTable

if TYPE_CHECKING:
    from backchannel.tasks.results import Result

LABELLED_UTTERANCES = 0.05

# Semantic accuracy (%) in Table 1.
_AGENTS = ("logging policy", "overall", "positive", "propensity", "prop-all", "adva-uni", "adva-prop", "oracle")
_COLUMNS = {
    ("snips", "argmax"): (57.87, 49.60, 78.14, 75.38, 69.90, 77.47, 77.13, 89.09),
    ("snips", "5 samples"): (57.87, 45.73, 82.53, 78.99, 74.27, 81.77, 76.87, 94.53),
    ("top", "argmax"): (76.07, 74.78, 87.14, 86.11, 83.74, 86.97, 86.60, 91.06),
    ("top", "5 samples"): (76.07, 69.51, 89.51, 88.17, 85.67, 89.55, 89.33, 92.02),
}
FIGURES = {key: dict(zip(_AGENTS, column, strict=True)) for key, column in _COLUMNS.items()}
"""By data and log, then by agent."""
NOTE = "The paper's figures (Falke and Lehnen 2021) are quoted: it fine-tuned four DistilBERT models, on ten seeds."


def beside(result: "Result", condition: str) -> str:
    figure = FIGURES.get((result.data, condition), {}).get(result.agent)
    return "" if figure is None else f"{figure:.1f}%"


TABLE = QuotedTable(
    NOTE,
    header=["Semantic accuracy", *map(", ".join, FIGURES)],
    lines=[[agent, *(f"{column[agent]:.1f}%" for column in FIGURES.values())] for agent in _AGENTS],
    beside=beside,
)
