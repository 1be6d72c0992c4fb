"""The Gymnasium environments that replay SLU utterances."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from backchannel.arrays import Bools, Floats, Ints
from backchannel.data.utterances import Utterance
from backchannel.envs.seeding import EpisodeKeys, Seeds, read_seeds, with_masks
from backchannel.envs.shared_text import SharedText
from backchannel.envs.slu_data import load_slu_data
from backchannel.errors import InputError, choose, require_known, require_range
from backchannel.limits import MAX_BATCH_SIZE
from backchannel.protocols import Detector, ReferenceDetector, require_detector
from backchannel.simulator import streams
from backchannel.simulator.follow_ups import Reactions, describe_answer
from backchannel.simulator.user_presets import Users, resolve_users


class _Replay:
    """What the single and the vector environment share."""

    domains: tuple[str, ...]
    intents: tuple[str, ...]
    tags: tuple[str, ...]

    def _open(
        self, size: int, data: str, split: str, users: Users | str, detector: Detector | None
    ) -> tuple[spaces.Text, spaces.Dict]:
        loaded = load_slu_data(str(data))
        self._utterances = choose("split", split, {"train": loaded.train, "test": loaded.test})
        if split == "train":
            loaded.require_train()
        self._reactions = Reactions(require_detector(detector) or ReferenceDetector(), resolve_users(users))
        everything = [*loaded.train, *loaded.test]
        slots = {tag[2:] for utterance in everything for tag in utterance.tags if tag != "O"}
        self.domains = tuple(sorted({utterance.domain for utterance in everything}))
        self.intents = tuple(sorted({utterance.intent for utterance in everything}))
        self.tags = ("O", *sorted(f"{edge}-{slot}" for slot in slots for edge in "BI"))
        self._domain_numbers = _numbers_of(self.domains)
        self._intent_numbers = _numbers_of(self.intents)
        self._tag_numbers = _numbers_of(self.tags)
        self._max_words = max(len(utterance.words) for utterance in everything)
        self._rows = np.arange(size)
        self._episodes = EpisodeKeys(size, streams.LOGGING)
        self._keys = np.zeros(size, np.uint64)
        self._shown: list[Utterance] = []

        texts = [_text(utterance) for utterance in everything]
        characters = "".join(sorted(set("".join(texts))))
        observation_space = SharedText(max(map(len, texts)), charset=characters)
        action_space = spaces.Dict(
            {
                "domain": spaces.Discrete(len(self.domains)),
                "intent": spaces.Discrete(len(self.intents)),
                "tags": spaces.MultiDiscrete([len(self.tags)] * self._max_words),
            }
        )
        return observation_space, action_space

    def _show(self, rows: NDArray[np.int64]) -> tuple[str, ...]:
        """Put the next utterances in `rows`, and return the texts of all slots."""
        self._keys[rows] = self._episodes.draw(rows)
        self._shown = [self._utterances[row] for row in (self._keys % np.uint64(len(self._utterances))).tolist()]
        self._texts = tuple(map(_text, self._shown))
        return self._texts

    def encode(self, answer: Utterance) -> dict[str, Any]:
        """The action that gives an answer."""
        tags = np.zeros(self._max_words, np.int64)
        tags[: len(answer.tags)] = [choose("tag", tag, self._tag_numbers) for tag in answer.tags]
        return {
            "domain": choose("domain", answer.domain, self._domain_numbers),
            "intent": choose("intent", answer.intent, self._intent_numbers),
            "tags": tags,
        }

    def _judge(self, action: object, shape: tuple[int, ...]) -> tuple[Bools, Floats]:
        """Whether each answer is right, and its feedback. `shape` is empty for a single environment."""
        domains = _read_part(action, "domain", shape, len(self.domains)).ravel().tolist()
        intents = _read_part(action, "intent", shape, len(self.intents)).ravel().tolist()
        tags = _read_part(action, "tags", (*shape, self._max_words), len(self.tags))
        tag_rows = tags.reshape(len(self._shown), -1).tolist()
        self._answers = []
        for shown, domain, intent, tag_row in zip(self._shown, domains, intents, tag_rows, strict=True):
            tag_names = tuple(self.tags[tag] for tag in tag_row[: len(shown.words)])
            self._answers.append(Utterance(shown.words, self.domains[domain], self.intents[intent], tag_names))
        return self._reactions.judge(self._shown, self._answers, streams.turn_keys(self._keys, 0, streams.DETECTOR))


def _numbers_of(names: Sequence[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names)}


def _read_part(action: object, name: str, shape: tuple[int, ...], n_labels: int) -> Ints:
    part = np.asarray(action.get(name) if isinstance(action, Mapping) else None)
    if part.dtype.kind not in "iu" or part.shape != shape or part.min() < 0 or part.max() >= n_labels:
        raise InputError(f"An action's {name!r} needs the shape {shape} and whole numbers below {n_labels}.")
    return part


def _rewards(feedback: Floats) -> Floats:
    return np.nan_to_num(2 * feedback - 1)


def _refuse_options(options: Mapping[str, Any] | None) -> None:
    if options:
        raise InputError(f"This environment takes no reset options such as {next(iter(options))!r}.")


def _text(utterance: Utterance) -> str:
    return " ".join("_".join(word.split()) or "_" for word in utterance.words)  # so that split() gives one for each tag


class SLUReplayEnv(_Replay, gymnasium.Env[str, dict[str, Any]]):
    """Shows one utterance of a data set, and returns the feedback that an answer to it draws.

    ## Action space
    `Dict`: `domain` and `intent` number `env.domains` and `env.intents`, and `tags` numbers `env.tags` for each word.
    Tags past the last word are ignored. `env.encode(utterance)` makes an action from names.

    ## Observation space
    `Text`: the words, with spaces between them.

    ## Rewards
    +1 for positive feedback, -1 for negative, 0 for none.

    ## Episode end
    Terminated after its one step.

    ## Info
    `feedback` (1, 0 or NaN), and `success`: whether the answer was truly right, which no learner may use.

    ## Arguments
    `data`, `split` (train or test), `detector` (`reference` by default), and `users`, who word the follow-ups.

    ## Version history
    v0: the first version.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        data: str = "town-slu",
        split: str = "train",
        users: Users | str = "typical",
        detector: Detector | None = None,
        render_mode: str | None = None,
    ) -> None:
        require_known("render mode", render_mode or "ansi", self.metadata["render_modes"])
        self.observation_space, self.action_space = self._open(1, data, split, users, detector)
        self.render_mode = render_mode
        self._is_answered = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        _refuse_options(options)
        super().reset(seed=seed)
        self._episodes.seed(self._rows, seed, self.np_random)
        self._is_answered = False
        return self._show(self._rows)[0], {"success": False, "feedback": np.nan}

    def step(self, action: dict[str, Any]) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if self._is_answered:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        right, feedback = self._judge(action, ())
        self._is_answered = True
        info = {"success": right.item(), "feedback": feedback.item()}
        return self._texts[0], _rewards(feedback).item(), True, False, info

    def render(self) -> Any:
        if not (self.render_mode and self._shown):
            return None
        text = f"User    {self._texts[0]}\n"
        if self._is_answered:
            text += f"System  {describe_answer(self._answers[0])}\n"
        return text


class SLUReplayVectorEnv(_Replay, VectorEnv[Any, Any, NDArray[Any]]):
    """`SLUReplayEnv`, many at once. A step ends all episodes and shows the next utterances: same-step autoreset."""

    metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        data: str = "town-slu",
        split: str = "train",
        users: Users | str = "typical",
        detector: Detector | None = None,
    ) -> None:
        require_range("num_envs", num_envs, 1, MAX_BATCH_SIZE)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = self._open(num_envs, data, split, users, detector)
        self.observation_space = spaces.Tuple([self.single_observation_space] * num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        mask, options = self._episodes.read_mask(options)
        _refuse_options(options)
        seeds = read_seeds(seed, self.num_envs)
        super().reset(seed=seeds if isinstance(seeds, int) else None)
        rows = self._rows[mask]
        self._episodes.seed(rows, seeds, self.np_random)
        infos = {"success": np.zeros(self.num_envs, bool), "feedback": np.full(self.num_envs, np.nan)}
        return self._show(rows), with_masks(infos, mask)

    def step(self, actions: Any) -> tuple[tuple[str, ...], Floats, Bools, Bools, dict[str, Any]]:
        if not self._shown:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        right, feedback = self._judge(actions, (self.num_envs,))
        ended = np.ones(self.num_envs, bool)
        infos = with_masks({"success": right, "feedback": feedback}, ended)
        infos |= with_masks({"final_obs": np.array(self._texts, object), "final_info": dict(infos)}, ended)
        return self._show(self._rows), _rewards(feedback).astype(float), ended, ~ended, infos

    def encode_all(self, answers: Sequence[Utterance]) -> dict[str, Ints]:
        actions = [self.encode(answer) for answer in answers]
        return {name: np.array([action[name] for action in actions]) for name in ("domain", "intent", "tags")}
