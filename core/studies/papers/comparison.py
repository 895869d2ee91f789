"""A whole paper beside a study, and the counts that sum it up."""

from collections import Counter
from dataclasses import dataclass, replace

from core.studies.papers.checks import NOT_COMPARABLE, FeatureLists, Table
from core.studies.papers.claims import Claim


@dataclass(frozen=True)
class Comparison:
    tables: tuple[Table | FeatureLists, ...]
    claims: tuple[Claim, ...]
    caveat: str = ""  # why figures are shown and not judged

    @property
    def agreement(self) -> Counter[str]:
        """The verdicts of published results: no row counts, and no figure twice."""
        return sum((table.agreement for table in self.tables), Counter())

    @property
    def claim_verdicts(self) -> Counter[str]:
        return Counter(claim.verdict for claim in self.claims)

    def not_comparable(self, why: str) -> "Comparison":
        return Comparison(
            tuple(table.not_comparable() for table in self.tables),
            tuple(replace(claim, verdict=NOT_COMPARABLE) for claim in self.claims),
            why,
        )
