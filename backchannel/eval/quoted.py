"""The two papers' own figures. They are quoted, never measured here, and never share a table's ranking with ours."""

# Success (%) and Inform F1 in Table 1 of Zhang et al. 2023.
POLICIES = {
    "all labels": (67.3, 0.81), "logging policy": (54.3, 0.79), "fixmatch": (50.3, 0.69), "ips": (71.3, 0.60),
    "ips-kl": (75.5, 0.67), "banditnet": (74.3, 0.53), "banditnet-kl": (75.8, 0.60), "banditmatch": (76.7, 0.76),
    "banditmatch-no-mc": (75.6, 0.75), "banditmatch-no-fet": (74.4, 0.73), "banditmatch-no-cbl": (65.9, 0.79),
    "banditmatch-no-kl": (73.1, 0.72), "banditmatch-no-all": (64.5, 0.78),
    "ppo": (33.8, None), "aldm": (36.4, None), "gdpl": (50.2, None), "act-vrnn": (72.4, None),
}  # fmt: skip
POLICY_NOTE = (
    "The paper's figures (Zhang et al. 2023) are quoted, not comparable: it had MultiWOZ 2.0, over six times as much "
    "bandit data as multiwoz21-2k leaves, another simulator, exact-match feedback, and scoring like gdpl."
)

# Semantic accuracy (%) in Table 1 of Falke and Lehnen 2021.
_SLU_ROWS = ("logging policy", "overall", "positive", "propensity", "prop-all", "adva-uni", "adva-prop", "oracle")
_SLU_COLUMNS = {
    ("snips", "argmax"): (57.87, 49.60, 78.14, 75.38, 69.90, 77.47, 77.13, 89.09),
    ("snips", "5 samples"): (57.87, 45.73, 82.53, 78.99, 74.27, 81.77, 76.87, 94.53),
    ("top", "argmax"): (76.07, 74.78, 87.14, 86.11, 83.74, 86.97, 86.60, 91.06),
    ("top", "5 samples"): (76.07, 69.51, 89.51, 88.17, 85.67, 89.55, 89.33, 92.02),
}
SLU = {key: dict(zip(_SLU_ROWS, column, strict=True)) for key, column in _SLU_COLUMNS.items()}
SLU_NOTE = "The paper's figures (Falke and Lehnen 2021) are quoted: it fine-tuned four DistilBERT models, on ten seeds."
