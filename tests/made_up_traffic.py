"""Made-up Zeek logs and packet captures, for tests and benchmarks."""

import json
import random
import socket
import struct
from datetime import UTC, datetime

START = 1_700_000_000
ZEEK_FIELDS = (
    *("ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "service"),
    *("duration", "orig_bytes", "resp_bytes", "conn_state", "local_orig", "local_resp"),
    *("missed_bytes", "history", "orig_pkts", "orig_ip_bytes", "resp_pkts", "resp_ip_bytes"),
    *("tunnel_parents", "label"),
)


def connections(count):
    """Zeek's records, without their unset fields. The first 20 are probes, which have fewest."""
    rng = random.Random(0)
    for number in range(count):
        scan = number < 20 or rng.random() < 0.3
        answered = number >= 20 and rng.random() < (0.3 if scan else 0.9)
        packets = rng.randint(1, 3 if scan else 30)
        record = {
            "ts": START + number + rng.randrange(10**6) / 1e6,
            "uid": f"C{rng.getrandbits(68):017x}",
            "id.orig_h": f"192.0.2.{rng.randint(1, 20)}",
            "id.orig_p": rng.randint(1024, 65535),
            "id.resp_h": f"198.51.100.{rng.randint(1, 20)}",
            "id.resp_p": rng.choice([22, 53, 80, 443]),
            "proto": rng.choice(["tcp", "udp"]),
            "conn_state": "SF" if answered else "S0",
            "local_orig": rng.random() < 0.5,
            "missed_bytes": 0,
            "history": "ShADadFf" if answered else "S",
            "orig_pkts": packets,
            "orig_ip_bytes": 40 * packets,
            "resp_pkts": 0,
            "resp_ip_bytes": 0,
            "label": "scan" if scan else "normal",
        }
        if answered:
            sent = rng.randint(0, 900)
            received = rng.randint(0, 9000)
            record |= {
                "service": rng.choice(["http", "dns", "ssl,http"]),
                "duration": rng.randrange(10**7) / 1e6 + 1e-15,  # as a difference of times is
                "orig_bytes": sent,
                "resp_bytes": received,
                "orig_ip_bytes": 40 * packets + sent,
                "resp_pkts": packets,
                "resp_ip_bytes": 40 * packets + received,
            }
        if number % 97 == 96:
            record["tunnel_parents"] = ["Ca", "Cb"][: number % 3]
        yield record


def zeek_json(records, iso=False):
    def line(record):
        if iso:
            time = datetime.fromtimestamp(record["ts"], UTC)
            record = record | {"ts": time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
        return json.dumps(record, separators=(",", ":")) + "\n"

    return "".join(map(line, records))


def zeek_tsv(records):
    def cell(value):
        if isinstance(value, bool):
            return "T" if value else "F"
        if isinstance(value, list):
            return ",".join(value) or "(empty)"
        return f"{value:.6f}" if isinstance(value, float) else str(value)

    rows = ([cell(record.get(name, "-")) for name in ZEEK_FIELDS] for record in records)
    return "".join("\t".join(row) + "\n" for row in [["#fields", *ZEEK_FIELDS], *rows])


def udp_frame(flow, size, returned):
    way = -1 if returned else 1
    hosts = map(socket.inet_aton, (f"192.0.2.{1 + flow // 50_000}", "198.51.100.1")[::way])
    udp = struct.pack("!4H", *(10_000 + flow % 50_000, 53)[::way], 8 + size, 0) + bytes(size)
    ip = struct.pack("!BBHHHBBH", 0x45, 0, 20 + len(udp), 0, 0, 64, 17, 0)
    return bytes(12) + b"\x08\x00" + ip + b"".join(hosts) + udp


def packets(flows, each=4):
    """(Microseconds, Ethernet frame) of UDP flows. Flow n's payloads have n % 200 bytes."""
    for flow in range(flows):
        for turn in range(each):
            yield START * 10**6 + 1000 * (flow * each + turn), udp_frame(flow, flow % 200, turn % 2)


def uneven_packets(flows, largest):
    """As `packets`, with counts, sizes, gaps and directions drawn at random."""
    rng = random.Random(largest)
    time = START * 10**6
    for flow in range(flows):
        for turn in range(rng.randint(1, 12)):
            time += rng.randint(100, 90_000)
            yield time, udp_frame(flow, rng.randint(0, largest), turn and rng.random() < 0.4)


def pcap(frames, order="<"):
    header = struct.pack(f"{order}IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    return header + b"".join(
        struct.pack(f"{order}4I", *divmod(time, 10**6), len(frame), len(frame)) + frame
        for time, frame in frames
    )


def pcapng(frames):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        size = struct.pack("<I", 12 + len(body))
        return struct.pack("<I", kind) + size + body + size

    section = block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
    interface = block(1, struct.pack("<HHI", 1, 0, 65535))
    return (section + interface) + b"".join(
        block(6, struct.pack("<5I", 0, *divmod(time, 1 << 32), len(frame), len(frame)) + frame)
        for time, frame in frames
    )
