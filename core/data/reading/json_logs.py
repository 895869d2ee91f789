"""What sets Zeek's and Suricata's JSON logs apart from any other JSON lines."""

import re
from collections import Counter
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc


class JsonLog:
    """Any JSON lines: each line is a flow, and each key a column."""

    fields: tuple[str, ...] = ()  # the first columns, whether or not any line has them
    optional: re.Pattern[str] | None = None  # other fields that are omitted where unset
    nominal: tuple[str, ...] = ()  # categories that can look like numbers
    unset = ""

    def flows(self, block: str) -> tuple[str, Counter[str]]:
        """The lines that are flows, and the number of other events of each type."""
        return block, Counter()

    def cells(self, name: str, values: pa.Array) -> pa.Array:
        """A field's values as numbers, or as text with no nulls."""
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return values
        return values.cast(pa.string()).fill_null(self.unset)


class ZeekConn(JsonLog):
    """Read to the columns and values of the tab-separated conn.log."""

    fields = (
        *("ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "service"),
        *("duration", "orig_bytes", "resp_bytes", "conn_state", "local_orig", "local_resp"),
        *("missed_bytes", "history", "orig_pkts", "orig_ip_bytes", "resp_pkts", "resp_ip_bytes"),
        "tunnel_parents",
    )
    optional = re.compile("(inner_)?vlan|(orig|resp)_l2_addr|speculative_service|failed_service")
    unset = "-"

    def cells(self, name: str, values: pa.Array) -> pa.Array:
        if name == "ts" and pa.types.is_string(values.type):
            with suppress(pa.ArrowInvalid):
                microseconds = values.cast(pa.timestamp("us", "UTC")).cast(pa.int64())
                return pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
        if name in ("ts", "duration"):
            with suppress(pa.ArrowInvalid):  # the tab-separated log has six decimals
                return pc.divide(pc.round(pc.multiply(values.cast(pa.float64()), 1e6)), 1e6)
        if pa.types.is_boolean(values.type):
            values = pc.if_else(values, "T", "F")
        elif pa.types.is_string(values.type):
            values = pc.if_else(pc.equal(values, ""), "(empty)", values)
        return super().cells(name, values)


class SuricataEve(JsonLog):
    """Only events of type `flow` are flows: an alert's `flow` object is a count in mid-flow."""

    optional = re.compile(
        r"(tcp|ether|metadata|traffic)\..+|(src|dest)_port|(response_)?icmp_(type|code)|vlan|spi"
        r"|app_proto(_.+)?|flow\.(action|bypass.*|elephant.*|emergency|exception_policy|tx_cnt"
        r"|wrong_thread)"
    )
    nominal = ("tcp.tcp_flags", "tcp.tcp_flags_ts", "tcp.tcp_flags_tc")  # hex without 0x

    def flows(self, block: str) -> tuple[str, Counter[str]]:
        """Other events are left unparsed: their keys are many, and no columns of a flow."""
        lines = pa.array(block.split("\n"))
        events = pc.extract_regex(lines, r'"event_type"\s*:\s*"(?P<type>[^"]*)"')
        types = pc.struct_field(events, "type")
        other = pc.not_equal(types, "flow").fill_null(False)  # a broken line stays, to be counted
        kept = "\n".join(lines.filter(pc.invert(other)).to_pylist())
        return kept, Counter(types.filter(other).to_pylist())


def log_of(keys: set[str]) -> JsonLog:
    """Which tool wrote a log whose first lines have these keys."""
    if keys >= {"id.orig_h", "id.resp_p", "conn_state"}:
        return ZeekConn()
    if keys >= {"timestamp", "event_type"} and (
        keys >= {"flow_id", "dest_ip"} or "stats.uptime" in keys
    ):
        return SuricataEve()
    return JsonLog()
