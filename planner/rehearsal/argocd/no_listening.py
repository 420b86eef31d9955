"""Runs a program that cannot listen: `python no_listening.py PROGRAM [ARGUMENT]...`

Argo CD's application controller serves its metrics on every interface. It has no flag against
that, and it exits if it cannot. So a seccomp filter lets `bind` and `listen` succeed without doing
anything, and `accept4` never finds a caller.
"""

import ctypes
import errno
import os
import platform
import struct
import sys

#: By processor, the numbers of `bind`, `listen` and `accept4`.
_CALLS = {"x86_64": (49, 50, 288), "aarch64": (200, 201, 242)}
_LOAD_CALL, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ERRNO, _ALLOW = 0x0005_0000, 0x7FFF_0000
_SET_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER = 38, 22, 2


def is_possible() -> bool:
    return platform.system() == "Linux" and platform.machine() in _CALLS


def _instruction(code: int, value: int, skip_if_not: int = 0) -> bytes:
    return struct.pack("HBBI", code, 0, skip_if_not, value)


def _install_filter() -> bool:
    program = _instruction(_LOAD_CALL, 0)
    for call, result in zip(_CALLS[platform.machine()], (0, 0, errno.EAGAIN), strict=True):
        program += _instruction(_IF_EQUAL, call, 1) + _instruction(_RETURN, _ERRNO | result)
    program += _instruction(_RETURN, _ALLOW)
    text, libc = ctypes.create_string_buffer(program), ctypes.CDLL(None)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(text))
    if libc.prctl(_SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0):
        return False
    return not libc.prctl(_SET_SECCOMP, _FILTER, header, 0, 0)


if __name__ == "__main__":
    if not _install_filter():
        sys.exit("this system allows no seccomp filter, so it would listen on every interface")
    os.execvp(sys.argv[1], sys.argv[1:])
