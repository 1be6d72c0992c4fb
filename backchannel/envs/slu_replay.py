"""The Gymnasium environments that replay SLU utterances."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from backchannel.data.utterances import Utterance
from backchannel.envs.seeding import EpisodeKeys, Seeds, read_seeds, with_masks
from backchannel.envs.shared_text import SharedText
from backchannel.envs.slu_data import load_slu_data
from backchannel.errors import InputError, choose, require_known, require_range
from backchannel.limits import MAX_BATCH_SIZE
from backchannel.protocols import Detector, ReferenceDetector, require_detector
from backchannel.simulator import streams
from backchannel.simulator.follow_ups import Reactions, describe_answer
from backchannel.simulator.state import Array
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
        every = [*loaded.train, *loaded.test]
        self.domains, self.intents = (tuple(sorted({u.label[part] for u in every})) for part in (0, 1))
        self.tags = ("O", *sorted({f"{edge}{tag[1:]}" for u in every for tag in u.tags if tag != "O" for edge in "BI"}))
        self._numbers = [{name: n for n, name in enumerate(names)} for names in (self.domains, self.intents, self.tags)]
        self._most_words = max(len(u.words) for u in every)
        self._rows = np.arange(size)
        self._episodes = EpisodeKeys(size, streams.LOGGING)
        self._keys = np.zeros(size, np.uint64)
        self._shown: list[Utterance] = []
        texts = [_text(utterance) for utterance in every]
        heads = {"domain": spaces.Discrete(len(self.domains)), "intent": spaces.Discrete(len(self.intents))}
        actions = spaces.Dict({**heads, "tags": spaces.MultiDiscrete([len(self.tags)] * self._most_words)})
        return SharedText(max(map(len, texts)), charset="".join(sorted(set("".join(texts))))), actions

    def _show(self, rows: NDArray[np.int64]) -> tuple[str, ...]:
        """Put the next utterances in `rows`, and return the texts of all slots."""
        self._keys[rows] = self._episodes.draw(rows)
        self._shown = [self._utterances[row] for row in (self._keys % np.uint64(len(self._utterances))).tolist()]
        self._texts = tuple(map(_text, self._shown))
        return self._texts

    def encode(self, answer: Utterance) -> dict[str, Any]:
        """The action that gives an answer."""
        domains, intents, tags = self._numbers
        numbers = np.zeros(self._most_words, np.int64)
        numbers[: len(answer.tags)] = [choose("tag", tag, tags) for tag in answer.tags]
        return {
            "domain": choose("domain", answer.domain, domains),
            "intent": choose("intent", answer.intent, intents),
            "tags": numbers,
        }

    def _judge(self, action: Any, shape: tuple[int, ...]) -> tuple[Array, Array]:
        parts = []
        for name, names, own_shape in (
            ("domain", self.domains, shape),
            ("intent", self.intents, shape),
            ("tags", self.tags, (*shape, self._most_words)),
        ):
            part = np.asarray(action.get(name) if isinstance(action, Mapping) else None)
            if part.dtype.kind not in "iu" or part.shape != own_shape or part.min() < 0 or part.max() >= len(names):
                raise InputError(
                    f"An action's {name!r} needs the shape {own_shape} and whole numbers below {len(names)}."
                )
            parts.append(part.reshape(len(self._shown), -1).tolist())
        self._answers = [
            Utterance(
                u.words, self.domains[domain], self.intents[intent], tuple(self.tags[t] for t in tags[: len(u.words)])
            )
            for u, (domain,), (intent,), tags in zip(self._shown, *parts, strict=True)
        ]
        return self._reactions.judge(self._shown, self._answers, streams.turn_keys(self._keys, 0, streams.DETECTOR))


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
        self.render_mode, self._is_answered = render_mode, True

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
        return self._texts[0], np.nan_to_num(2 * feedback - 1).item(), True, False, info

    def render(self) -> Any:
        if self.render_mode and self._shown:
            return f"User    {self._texts[0]}\n" + (
                f"System  {describe_answer(self._answers[0])}\n" if self._is_answered else ""
            )
        return None


class SLUReplayVectorEnv(_Replay, VectorEnv[Any, Any, Array]):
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

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        if not self._shown:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        right, feedback = self._judge(actions, (self.num_envs,))
        ended = np.ones(self.num_envs, bool)
        infos = with_masks({"success": right, "feedback": feedback}, ended)
        infos |= with_masks({"final_obs": np.array(self._texts, object), "final_info": dict(infos)}, ended)
        return self._show(self._rows), np.nan_to_num(2 * feedback - 1).astype(float), ended, ~ended, infos

    def encode_all(self, answers: Sequence[Utterance]) -> dict[str, Array]:
        actions = [self.encode(answer) for answer in answers]
        return {name: np.array([action[name] for action in actions]) for name in ("domain", "intent", "tags")}
