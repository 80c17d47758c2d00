"""Telling whose connection a request came on. All users of a machine can reach its loopback address."""

import os
from pathlib import Path

# Linux lists each socket with its owner. Other systems have no such tables.
_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ROOT = 0  # it can read the files anyway, and some programs that forward ports run as it


def is_another_user(client_port: int, server_port: int) -> bool:
    """Whether the client's end of this loopback connection is known to belong to another ordinary user."""
    for table in filter(Path.exists, _SOCKET_TABLES):
        for line in table.read_text().splitlines()[1:]:
            _, local, remote, _, _, _, _, owner, *_ = line.split()
            connects = local.endswith(f":{client_port:04X}") and remote.endswith(f":{server_port:04X}")
            if connects and int(owner) not in (os.geteuid(), _ROOT):
                return True
    return False
