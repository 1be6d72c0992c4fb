"""One of our agents as a ConvLab-2 `Policy`."""

from typing import Any

from backchannel.agents.loading import AgentLike, load_policy
from backchannel.envs.convlab2.peer import import_convlab2, in_peer_spelling
from backchannel.envs.rollout import agent_for
from backchannel.simulator.conversation import Conversation
from backchannel.simulator.world import load_world


def convlab2_policy(agent: AgentLike, data: str = "multiwoz21-2k") -> Any:
    """A system policy for a `PipelineAgent`, with or without a DST: it tracks the user's acts itself."""
    world = load_world(data)
    policy = agent_for(world, load_policy(agent))
    conversation = Conversation(world)

    class BackchannelPolicy(import_convlab2("policy").Policy):  # type: ignore[misc]
        def init_session(self) -> None:
            conversation.reset()

        def predict(self, state: Any) -> list[list[str]]:
            observation = conversation.hear(state["user_action"] if isinstance(state, dict) else state)
            [action] = policy.act(observation[None])
            return [list(act) for act in in_peer_spelling(conversation.say(action))]

    return BackchannelPolicy()
