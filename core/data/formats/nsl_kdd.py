"""NSL-KDD: its 41 features, five classes and rules."""

from core.data.formats.declaration import Format
from core.data.formats.sender import Sender, Span, Total
from core.data.rules.language import Formula, Rule, zero_when
from core.data.schema import Feature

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
FORMAT = Format(
    "nsl-kdd",
    "NSL-KDD",
    FEATURES,
    telling="|".join(NAMES),
    least=12,
    left_out={"difficulty|difficulty_level": "a difficulty score"},
    rules=RULES,
    sender=Sender(
        protocol="protocol_type",
        totals=(Total("src_bytes"),),
        spans=(Span("duration"),),
        rounding=1.0,
        paced=NAMES[NAMES.index("count") :],
    ),
)
