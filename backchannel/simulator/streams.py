"""Counter-based random numbers: a draw depends only on the episode's key and a counter."""

import numpy as np
from numpy.typing import NDArray

from backchannel.simulator.jit import kernel, rule, wide
from backchannel.simulator.state import Actions, Dialog, Keys

# Episodes of one seed differ by purpose, so that no agent learns from the goals that it is evaluated on.
EVALUATION, LOGGING, DEMONSTRATION = range(3)
# Each turn has side streams, so that exploring or detecting never shifts the user's draws.
AGENT, DETECTOR = range(2)

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_UNIT = 2.0**-53


@rule
def mix(key: np.uint64 | int, counter: int) -> np.uint64:
    """SplitMix64's output number `counter` for the seed `key`."""
    bits = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def to_unit(bits: np.uint64) -> float:
    return float(wide(bits >> np.uint64(11))) * _UNIT


@rule
def uniform(dialog: Dialog) -> float:
    dialog.draws += 1
    return to_unit(mix(dialog.key, dialog.draws))


@rule
def chance(dialog: Dialog, probability: float) -> bool:
    return uniform(dialog) < probability


@rule
def below(dialog: Dialog, bound: int) -> int:
    return int(uniform(dialog) * bound)


@kernel
def derive_keys(keys: Keys, counters: NDArray[np.integer]) -> Keys:
    derived = np.empty(len(counters), np.uint64)
    for index in range(len(counters)):
        derived[index] = mix(keys[index], counters[index])
    return derived


@kernel
def draw_acts(keys: Keys, probabilities: NDArray[np.float32], actions: Actions) -> None:
    """Take each act independently, with its own probability."""
    for row in range(len(keys)):
        key = keys[row]
        for act in range(probabilities.shape[1]):
            actions[row, act] = to_unit(mix(key, act)) < probabilities[row, act]


@kernel
def draw_listed_acts(
    keys: Keys,
    offsets: NDArray[np.integer],
    acts: NDArray[np.integer],
    probabilities: NDArray[np.float32],
    others: NDArray[np.float32],
    actions: Actions,
) -> None:
    """The same, where each row lists some acts and the others share one small probability."""
    n_acts = actions.shape[1]
    for row in range(len(keys)):
        key = keys[row]
        action = actions[row]
        action[:] = 0
        act = -1.0
        while others[row] > 0:  # the gaps between rare events are geometric, which saves a draw for each act
            act += 1 + np.floor(
                np.log1p(-to_unit(mix(key, n_acts + 1 + int(act)))) / np.log1p(-np.float64(others[row]))
            )
            if act >= n_acts:
                break
            action[int(act)] = 1
        for position in range(offsets[row], offsets[row + 1]):
            action[acts[position]] = to_unit(mix(key, wide(acts[position]))) < probabilities[position]


def root_key(seed: int, purpose: int) -> np.uint64:
    return np.uint64(np.random.SeedSequence([purpose, seed]).generate_state(1, np.uint64)[0])


def episode_keys(roots: np.uint64 | Keys, episodes: NDArray[np.integer]) -> Keys:
    return derive_keys(np.full(len(episodes), roots, np.uint64), episodes)


def turn_keys(keys: Keys, turn: NDArray[np.integer] | int, side: int) -> Keys:
    # Negative counters, which the user's own stream never reaches.
    return derive_keys(keys, np.full(len(keys), -2 - side, np.int64) - 8 * turn)


def unit_draws(keys: Keys, counter: int) -> NDArray[np.float64]:
    """One uniform number from 0 to 1 for each key."""
    return (derive_keys(keys, np.full(len(keys), counter, np.int64)) >> np.uint64(11)) * _UNIT
