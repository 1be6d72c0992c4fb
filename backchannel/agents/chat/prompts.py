"""An agent's own system prompt."""

from collections.abc import Sequence

from backchannel.envs.chat.messages import Message


def with_system_prompt(messages: Sequence[Message], prompt: str) -> list[Message]:
    """It joins the first message, if that is a system prompt, as many models take only one."""
    if not prompt:
        return list(messages)
    if messages and messages[0]["role"] == "system":
        return [{"role": "system", "content": f"{prompt}\n\n{messages[0]['content']}"}, *messages[1:]]
    return [{"role": "system", "content": prompt}, *messages]
