"""A whole paper beside a study, and the counts that sum it up."""

from collections import Counter
from dataclasses import dataclass

from core.studies.papers.checks import FeatureLists, Table
from core.studies.papers.claims import Claim


@dataclass(frozen=True)
class Comparison:
    tables: tuple[Table | FeatureLists, ...]
    claims: tuple[Claim, ...]
    caveat: str = ""  # how the data differs from the paper's, if it does

    @property
    def agreement(self) -> Counter[str]:
        """The verdicts of published results: no row counts, and no figure twice."""
        return sum((table.agreement for table in self.tables), Counter())

    @property
    def claim_verdicts(self) -> Counter[str]:
        return Counter(claim.verdict for claim in self.claims)
