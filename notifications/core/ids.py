"""Public ids that are derived from a row's key, so they need no index, and give away no counts."""

import struct
import threading
from typing import Any

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from notifications.core.crypto import lasting_key

_PAIR = struct.Struct(">QQ")
_LARGEST = 1 << 53  # What decrypts to more was not made by us.


class PublicIds(threading.local):
    """Turns two numbers into 32 hex digits and back: one AES block, used as a keyed permutation."""

    def __init__(self, purpose: str) -> None:
        self._purpose = purpose
        self._contexts: Any = None

    def encode(self, first: int, second: int) -> str:
        return self._open()[0].update(_PAIR.pack(first, second)).hex()

    def decode(self, text: str) -> tuple[int, int] | None:
        try:
            block = bytes.fromhex(text)
        except ValueError:
            return None
        if len(block) != _PAIR.size:
            return None
        first, second = _PAIR.unpack(self._open()[1].update(block))
        return (first, second) if first < _LARGEST and second < _LARGEST else None

    def _open(self) -> Any:
        if self._contexts is None:
            cipher = Cipher(algorithms.AES(lasting_key(f"ids:{self._purpose}")), modes.ECB())
            self._contexts = cipher.encryptor(), cipher.decryptor()
        return self._contexts
