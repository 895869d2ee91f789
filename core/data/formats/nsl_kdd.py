"""NSL-KDD: its 41 features, five classes, rules and files."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from core.data.builtin.sources import SourceFile
from core.data.dataset import About, Dataset, Flows
from core.data.rules.language import Formula, Rule, zero_when
from core.data.schema import Feature, Schema
from core.data.splits import hold_out_validation

if TYPE_CHECKING:
    import pandas as pd

# The class map of Sauka et al.; other maps put worm, httptunnel and the snmp attacks elsewhere.
ATTACKS = {
    "Normal": "normal",
    "DoS": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm worm",
    "Probe": "ipsweep mscan nmap portsweep saint satan",
    "R2L": "ftp_write guess_passwd httptunnel imap multihop named phf sendmail snmpgetattack "
    "snmpguess spy warezclient warezmaster xlock xsnoop",
    "U2R": "buffer_overflow loadmodule perl ps rootkit sqlattack xterm",
}
CLASS_OF = {name: group for group, names in ATTACKS.items() for name in names.split()}


def _window(name: str, about: str, limit: int | None = None) -> Feature:
    """A count (with a `limit`) or a rate over recent connections, which pacing can move.

    Flooding is the two-second window, and scanning is both windows, so those attacks keep them.
    """
    by_host = name.startswith("dst_host")
    scope = "recent connections to the host" if by_host else "the last two seconds"
    return Feature(
        name,
        "integer" if limit else "continuous",
        high=float(limit or 1),
        step=None if limit else 0.01,
        control="free",
        fixed_for=("Probe",) if by_host else ("DoS", "Probe"),
        unit="connections" if limit else "",
        about=f"{about}, over {scope}",
    )


FEATURES = (
    Feature("duration", "integer", control="up", unit="s", about="Length of the connection"),
    Feature("protocol_type", "categorical", about="Transport protocol"),
    Feature("service", "categorical", about="Service at the destination"),
    Feature("flag", "categorical", about="How the connection ended"),
    Feature("src_bytes", "integer", control="up", unit="bytes", about="Data sent by the source"),
    Feature("dst_bytes", "integer", unit="bytes", about="Data sent back"),
    Feature("land", "binary", about="Source and destination are the same host and port"),
    Feature("wrong_fragment", "integer", about="Malformed fragments"),
    Feature("urgent", "integer", about="Packets marked urgent"),
    Feature("hot", "integer", about="Suspicious actions, such as entering a system folder"),
    Feature("num_failed_logins", "integer", about="Failed logins"),
    Feature("logged_in", "binary", about="A login succeeded"),
    Feature("num_compromised", "integer", about="Signs of compromise"),
    Feature("root_shell", "binary", about="A root shell was opened"),
    Feature("su_attempted", "integer", high=2.0, about="Tries of 'su root'"),
    Feature("num_root", "integer", about="Actions as root"),
    Feature("num_file_creations", "integer", about="Files created"),
    Feature("num_shells", "integer", about="Shells opened"),
    Feature("num_access_files", "integer", about="Actions on access-control files"),
    Feature("num_outbound_cmds", "integer", about="Outbound commands in an FTP session"),
    Feature("is_host_login", "binary", about="The login is a privileged one"),
    Feature("is_guest_login", "binary", about="The login is a guest's"),
    _window("count", "Connections to the same host", 511),
    _window("srv_count", "Connections to the same service", 511),
    _window("serror_rate", "Share with SYN errors"),
    _window("srv_serror_rate", "Share of the service's with SYN errors"),
    _window("rerror_rate", "Share rejected"),
    _window("srv_rerror_rate", "Share of the service's rejected"),
    _window("same_srv_rate", "Share to the same service"),
    _window("diff_srv_rate", "Share to other services"),
    _window("srv_diff_host_rate", "Share of the service's to other hosts"),
    _window("dst_host_count", "Connections", 255),
    _window("dst_host_srv_count", "Connections to the same service", 255),
    _window("dst_host_same_srv_rate", "Share to the same service"),
    _window("dst_host_diff_srv_rate", "Share to other services"),
    _window("dst_host_same_src_port_rate", "Share from the same source port"),
    _window("dst_host_srv_diff_host_rate", "Share of the service's from other hosts"),
    _window("dst_host_serror_rate", "Share with SYN errors"),
    _window("dst_host_srv_serror_rate", "Share of the service's with SYN errors"),
    _window("dst_host_rerror_rate", "Share rejected"),
    _window("dst_host_srv_rerror_rate", "Share of the service's rejected"),
)
NAMES = tuple(feature.name for feature in FEATURES)
_CONTENT = NAMES[NAMES.index("hot") : NAMES.index("is_guest_login") + 1]


def _room_left_by(name: str) -> Formula:
    return lambda c: 1.01 - c[name]  # each rate is rounded, so two can sum to 1.01


RULES = (
    zero_when(
        "kdd.content-needs-tcp",
        "Only TCP connections have content features",
        *_CONTENT,
        condition=lambda c: ~c.among("protocol_type", "tcp"),
    ),
    zero_when(
        "kdd.icmp-one-way",
        "ICMP has no duration and no reply bytes",
        "duration",
        "dst_bytes",
        condition=lambda c: c.among("protocol_type", "icmp"),
    ),
    zero_when(
        "kdd.unanswered",
        "An unanswered or rejected connection has no bytes and no login",
        "src_bytes",
        "dst_bytes",
        "logged_in",
        condition=lambda c: c.among("flag", "S0", "REJ"),
    ),
    Rule(
        "kdd.root-needs-login",
        "A root shell needs a login",
        ("root_shell",),
        high=lambda c: c["logged_in"],
    ),
    *(
        Rule(
            f"kdd.{window}error-rates",
            "SYN-error and reject rates sum to at most 1",
            (f"{window}rerror_rate",),
            high=_room_left_by(f"{window}serror_rate"),
        )
        for window in ("", "srv_", "dst_host_", "dst_host_srv_")
    ),
)

_MIRRORS = (
    "https://raw.githubusercontent.com/defcom17/NSL_KDD/27bbbdf5c5cccf9970b8b6037a0f19dc09c5a0a9/",
    "https://raw.githubusercontent.com/jmnwong/NSL-KDD-Dataset/"
    "9d544d0eb9b87d7e2f43ff65733bdb644631d12f/",
)
TRAIN_SUBSET, TRAIN_FULL, TEST = (
    SourceFile("nsl-kdd", name, checksum, _MIRRORS)
    for name, checksum in {
        "KDDTrain+_20Percent.txt": (
            "7ea86479faab5ca2190b7f18b4982fb058ce5bf2b46e0e1017d0d9ef90f9c16e"
        ),
        "KDDTrain+.txt": "1b86d2f957b33082081bba410fe129b475efebcc13c9014c3f447c8271aadf95",
        "KDDTest+.txt": "fa46b0935342616aa83b7c2578db355b6a7aaabbc492248172c7a1e8b7ab8f84",
    }.items()
)
SUBSET = About(
    "nsl-kdd",
    "NSL-KDD",
    "The 20% training subset, tested on KDDTest+, which holds attack types that training lacks.",
    "https://www.unb.ca/cic/datasets/nsl.html",
    "Tavallaee, Bagheri, Lu and Ghorbani, CISDA 2009",
    notes=("The difficulty score in the files' last column is not a feature and is left out.",),
    subtypes=tuple(CLASS_OF),
)
FULL = replace(
    SUBSET,
    name="nsl-kdd-full",
    title="NSL-KDD, full",
    description=(
        "All of KDDTrain+, tested on KDDTest+, which holds attack types that training lacks."
    ),
)


def load(about: About, files: tuple[SourceFile, ...]) -> Dataset:
    """Read a training file and a test file."""
    import pandas as pd

    columns = [*NAMES, "attack", "difficulty"]
    tables = [pd.read_csv(file.verified(), names=columns, engine="pyarrow") for file in files]
    features = tuple(
        replace(f, categories=tuple(sorted({v for t in tables for v in t[f.name].unique()})))
        if f.kind == "categorical"
        else f
        for f in FEATURES
    )
    schema = Schema(features, tuple(ATTACKS), "Normal", tuple(rule.name for rule in RULES))
    training, test = (_flows(schema, table) for table in tables)
    return Dataset(about, schema, *hold_out_validation(schema, training), test)


def _flows(schema: Schema, table: "pd.DataFrame") -> Flows:
    import pandas as pd

    columns = [
        pd.Categorical(table[f.name], f.categories).codes if f.categories else table[f.name]
        for f in schema.features
    ]
    subtype = pd.Categorical(table["attack"], tuple(CLASS_OF)).codes.astype(np.int32)
    classes = np.array([schema.classes.index(group) for group in CLASS_OF.values()], np.int32)
    return Flows(np.column_stack(columns).astype(float), classes[subtype], subtype)
