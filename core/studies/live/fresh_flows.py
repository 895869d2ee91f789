"""A user's labelled flows, read to be audited in place of the test rows."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from core.data.dataset import Flows
from core.data.reading import limits
from core.data.reading.cells import read_texts
from core.data.reading.files import open_tables, reading
from core.data.reading.matching import Matcher
from core.errors import HardsightError
from core.records import Array
from core.studies.live.labels import Labels
from core.studies.live.score_file import check_capture
from core.studies.store import Study

if TYPE_CHECKING:
    import pandas as pd

MOST_FLOWS = 2_000_000


def read_labelled(
    study: Study, source: "Path | pd.DataFrame", decimal: str | None = None
) -> tuple[Flows, Array, tuple[str, ...]]:
    """The flows, how many attack flows of each class could not be read, and a warning of that.

    Each must have one of the classes: an attack that was passed over would flatter the detector.
    """
    unread = np.zeros(len(study.schema.classes), int)
    parts = []
    problems: Counter[str] = Counter()
    name = source.name if isinstance(source, Path) else "The DataFrame"
    with reading(source):
        for table in open_tables(source, decimal, check_capture=partial(check_capture, study)):
            table = table.with_omitted(study.schema.names)
            matcher = Matcher(study.encoder, table)
            labels = Labels(study, table)
            if labels.column is None:
                wanted = study.manifest.about.label or "label"
                raise HardsightError(f"{table.source} has no column '{wanted}' of labels.")
            for parse in table.parts:
                if not len(chunk := parse()):
                    continue
                matched = matcher.match(chunk)
                usable = ~np.isin(np.arange(len(chunk)), list(matched.problems))
                problems.update(matched.problems.values())
                y = labels.of(chunk)
                if len(unknown := np.flatnonzero(usable & (y < 0))):
                    texts, codes = read_texts(chunk.columns[labels.column])
                    raise HardsightError(
                        f"{table.source} has the label '{texts[codes[unknown[0]]]}', which is none "
                        f"of the study's classes: {', '.join(study.schema.classes)}."
                    )
                unread += np.bincount(y[~usable & (y >= 0)], minlength=len(unread))
                parts.append(Flows(matched.raw[usable], y[usable].astype(np.int32)))
                limits.check(sum(map(len, parts)), MOST_FLOWS, "flows to audit", name)
    read = sum(map(len, parts))
    why = f" Most often, {problems.most_common(1)[0][0]}." if problems else ""
    if read <= problems.total():
        raise HardsightError(f"{name} holds {'few' if read else 'no'} flows that can be read.{why}")
    flows = Flows(*(np.concatenate([getattr(p, side) for p in parts]) for side in ("raw", "y")))
    unread[study.schema.benign_index] = 0
    warning = (
        f"{problems.total():,} rows could not be read. Of those, {unread.sum():,} are attacks, "
        f"which raise no alert and count as passing.{why}"
    )
    return flows, unread, (warning,) if problems else ()
