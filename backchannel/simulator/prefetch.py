"""A large batch doesn't fit the processor's cache, so kernels fetch the next dialog while they work on this one."""

from backchannel.simulator.acts import is_real
from backchannel.simulator.jit import rule
from backchannel.simulator.lowering import address, prefetch
from backchannel.simulator.state import Dialog, DomainState, Rows, dialog_at
from backchannel.simulator.structs import Memory

_LINE = 64
_DIALOG_BYTES = Dialog.SIZE
_DOMAIN_BYTES = DomainState.SIZE


@rule
def _prefetch_bytes(start: int, size: int) -> None:
    for offset in range(0, size + _LINE - 1, _LINE):
        prefetch(start + offset)


@rule
def prefetch_after(dialogs: Memory, rows: Rows, index: int) -> None:
    """The header two dialogs ahead; for the next dialog, whose header has arrived by now, the state of its topic."""
    if index + 2 >= len(rows):
        return
    _prefetch_bytes(address(dialog_at(dialogs, rows[index + 2])), _DIALOG_BYTES)
    following = dialog_at(dialogs, rows[index + 1])
    prefetch(address(following.agenda.room))
    prefetch(address(following.said.room))
    prefetch(address(following.system_acts.room))
    if not is_real(following.topic):
        return
    # All dialogs are laid out alike, so the first, which stays in the cache, says where the parts lie.
    model = dialog_at(dialogs, 0)
    distance = address(following) - address(model)
    state = model.domains[following.topic]
    _prefetch_bytes(address(state) + distance, _DOMAIN_BYTES)
    _prefetch_bytes(address(state.wanted) + distance, _LINE)
    _prefetch_bytes(address(state.active) + distance, _LINE)
    _prefetch_bytes(address(state.belief) + distance, _LINE)
    _prefetch_bytes(address(state.answers) + distance + _LINE, _LINE)
