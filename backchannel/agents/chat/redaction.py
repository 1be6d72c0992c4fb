"""Keeping keys out of all that is stored or printed, also when a server or an exception repeats one."""

import base64
import os
import re
from urllib.parse import parse_qsl, unquote, urlsplit

HIDDEN = "[hidden]"

_SECRET_VARIABLE = re.compile(r"API_?KEY$|_TOKEN$|SECRET|PASSWORD$")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_PLACEHOLDER = re.compile(r".{,5}|[A-Za-z]{,15}|\d{,15}")
"""A word or a number, such as the key "anything" that a local server is given. A dialog may hold one by chance."""


def _secrets_in(url: str) -> list[str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        return []
    secrets = [value for _, value in parse_qsl(parts.query)]
    if parts.username or parts.password:
        credential = parts.password or parts.username or ""
        login = unquote(f"{parts.username}:{parts.password or ''}")
        secrets += [credential, unquote(credential), base64.b64encode(login.encode()).decode()]
    return secrets


class Redactor:
    """Knows the keys in the process's environment, and the key and address that it is given."""

    def __init__(self, key: str = "", url: str = "") -> None:
        secrets = {value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
        secrets |= {key, *_secrets_in(url), *_secrets_in(os.environ.get("OPENAI_BASE_URL", ""))}
        longest_first = sorted(filter(None, secrets), key=len, reverse=True)
        self._keys = [secret for secret in longest_first if not _PLACEHOLDER.fullmatch(secret)]
        self._placeholders = [secret for secret in longest_first if _PLACEHOLDER.fullmatch(secret)]

    def reply(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, HIDDEN)
        return text

    def error(self, text: str) -> str:
        """An error can spare a word, so even a key that may be a mere placeholder is hidden."""
        text = _URL_CREDENTIALS.sub("", self.reply(text))
        for word in self._placeholders:
            text = re.sub(rf"(?<![\w.]){re.escape(word)}(?!\w)", HIDDEN, text)
        return text
