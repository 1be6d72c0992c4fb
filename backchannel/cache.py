"""The user's cache, which only saves time: everything in it can be made again."""

import logging
import tempfile
from pathlib import Path

_logger = logging.getLogger(__name__)


def can_cache(folder: Path, what: str, variable: str) -> bool:
    """Make `folder`, and say whether it takes files. `variable` is the environment variable that moves it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        _logger.warning(
            "Can't write to %s (%s), so each run that needs %s makes it again. Set %s to a writable folder.",
            folder,
            error.strerror,
            what,
            variable,
        )
        return False
    return True
