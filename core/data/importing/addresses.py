"""Which flows have an attacker's address at either end."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import numpy as np
import pyarrow as pa

from core.errors import HardsightError
from core.records import Array

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network
ATTACK = "attack"  # the label of an attacker's flows, if the user gives none
_IPV4 = re.compile(r"(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?!\d)")


def parse_attackers(entries: Iterable[str]) -> dict[str, str]:
    """Entries `ADDRESS` or `LABEL=ADDRESS`, as address -> label."""
    attackers: dict[str, str] = {}
    for entry in entries:
        label, _, address = (part.strip() for part in entry.rpartition("="))
        label = label or ATTACK
        if attackers.setdefault(address, label) != label:
            raise HardsightError(
                f"{address} is given two labels, '{attackers[address]}' and '{label}'.",
                options=("attack-from",),
            )
    return attackers


def network_of(text: str) -> Network:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        raise HardsightError(
            f"'{text}' is not an address or a network, such as 192.0.2.7 or 192.0.2.0/24.",
            options=("attack-from",),
        ) from None


def addresses_in(cell: str) -> list[Address]:
    """The IP addresses that a cell holds: alone, with a port, in a flow's key, or as a number."""
    cell = cell.strip()
    texts = _IPV4.findall(cell) or re.findall(r"\[(.+?)\]", cell) or [cell]
    found = []
    for text in texts:
        with suppress(ValueError):
            found.append(ip_address(text if ":" in text or text.count(".") == 3 else _whole(text)))
    return found


def attacker_of(ends: Sequence[pa.Array], networks: Sequence[Network]) -> Array:
    """Each row's position among the `networks`, or -1. The narrowest that holds an end wins."""
    order = sorted(range(len(networks)), key=lambda index: networks[index].num_addresses)
    ordered = [networks[index] for index in order]
    ranks = []
    for cells in ends:
        coded = cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()
        by_cell = [_first_holding(str(cell), ordered) for cell in coded.dictionary.to_pylist()]
        codes = coded.indices.fill_null(len(by_cell)).to_numpy()
        ranks.append(np.array([*by_cell, len(ordered)], np.int32)[codes])
    return np.array([*order, -1], np.int32)[np.min(ranks, axis=0)]


def _first_holding(cell: str, networks: Sequence[Network]) -> int:
    addresses = addresses_in(cell)
    for index, network in enumerate(networks):
        if any(address in network for address in addresses):
            return index
    return len(networks)


def _whole(text: str) -> int:
    number = float(text)
    if not number.is_integer():
        raise ValueError(text)
    return int(number)
