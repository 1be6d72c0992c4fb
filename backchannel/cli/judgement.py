"""The result of `human score`, for a terminal."""

from backchannel.cli.tables import print_table
from backchannel.eval.human.scoring import Judgement


def print_judgement(result: Judgement) -> None:
    print(f"Key: {result.key_file}")
    for file in result.files:
        counts = {"counted": file.counted, "repeated or later changed": file.repeated, "rejected": file.rejected}
        uses = ", ".join(f"{count:,} {use}" for use, count in counts.items() if count)
        print(f"Answers in {file.path}: {uses or 'none'}")
    for path in result.unread_files:
        print(f"Not read: {path}. Name it in the command to score it.")
    print()
    shares = [
        [name, f"{result.counts[name]:,}", f"{share.mean:.1%} ({share.low:.1%} to {share.high:.1%})"]
        for name, share in result.shares.items()
    ]
    print_table([" against ".join(result.agents), "Answers", "Share (95% interval)"], shares)
    print(f"Answers: {result.answers:,}. Judges: {result.judges:,}. Goals: {result.goals:,}.")
    print(f"Sign test over goals: p = {result.p_value:.3g}")
    if result.agreement is None:
        print("Agreement between judges is unknown: no goal has two answers.")
    else:
        alpha = "undefined" if result.alpha is None else f"{result.alpha:.3f}"
        print(f"Judges agree in {result.agreement:.1%} of pairs; Krippendorff's alpha is {alpha}.")
