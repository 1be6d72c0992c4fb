"""The `oracle` detector, which reads what no deployed system can see.

The `reference` detector is of the same kind. It is in `backchannel.protocols`, as the SLU environment defaults to it.
"""

from backchannel.arrays import Bools
from backchannel.protocols import Exchange


class OracleDetector:
    """The simulated user's true opinion."""

    name = "oracle"
    needs = ("opinion",)
    thread_safe = True

    def detect(self, exchange: Exchange) -> Bools:
        assert exchange.opinion is not None
        return exchange.opinion
