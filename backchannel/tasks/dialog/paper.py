"""The BanditMatch paper's setting and figures (Zhang et al. 2023). The figures are quoted, never measured here."""

from typing import TYPE_CHECKING

from backchannel.tasks.metrics import QuotedTable

if TYPE_CHECKING:
    from backchannel.tasks.results import Result

LABELLED_DIALOGS = 843
"""10% of MultiWOZ's training set."""

# Success (%) and Inform F1 in Table 1.
FIGURES = {
    "all labels": (67.3, 0.81), "logging policy": (54.3, 0.79), "fixmatch": (50.3, 0.69), "ips": (71.3, 0.60),
    "ips-kl": (75.5, 0.67), "banditnet": (74.3, 0.53), "banditnet-kl": (75.8, 0.60), "banditmatch": (76.7, 0.76),
    "banditmatch-no-mc": (75.6, 0.75), "banditmatch-no-fet": (74.4, 0.73), "banditmatch-no-cbl": (65.9, 0.79),
    "banditmatch-no-kl": (73.1, 0.72), "banditmatch-no-all": (64.5, 0.78),
    "ppo": (33.8, None), "aldm": (36.4, None), "gdpl": (50.2, None), "act-vrnn": (72.4, None),
}  # fmt: skip
NOTE = (
    "The paper's success and Inform F1 (Zhang et al. 2023) are quoted, not comparable: it had MultiWOZ 2.0, over six "
    "times as much bandit data as multiwoz21-2k leaves, another simulator, exact-match feedback, and scoring like gdpl."
)


def beside(result: "Result", condition: str) -> str:
    if result.agent not in FIGURES or condition != "main" or not result.data.startswith("multiwoz"):
        return ""
    success, inform_f1 = FIGURES[result.agent]
    return f"{success:.1f}% / {inform_f1:.2f}" if inform_f1 else f"{success:.1f}%"


TABLE = QuotedTable(
    NOTE,
    header=["Agent", "Success", "Inform F1"],
    lines=[[agent, f"{success:.1f}%", f"{f1:.2f}" if f1 else ""] for agent, (success, f1) in FIGURES.items()],
    beside=beside,
)
