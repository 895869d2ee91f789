"""The table of built-in datasets."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from core.data.builtin import cicids, demo, nsl_kdd
from core.data.builtin.sources import MissingDataError, OnDownload, SourceFile
from core.data.dataset import About, Dataset


@dataclass(frozen=True)
class BuiltIn:
    about: About
    read: Callable[[About, tuple[SourceFile, ...]], Dataset]
    files: tuple[SourceFile, ...] = ()
    megabytes: int = 0

    @property
    def present(self) -> bool:
        return all(file.find() for file in self.files)

    def load(self) -> Dataset:
        if not self.present:
            raise MissingDataError(
                f"The files of {self.about.name} are not on this machine. Fetch them, or set "
                f"HARDSIGHT_DATA to the folder that holds {self.files[0].folder}/.",
                self.about.name,
            )
        checksums = {file.name: file.sha256 for file in self.files}
        return self.read(replace(self.about, checksums=checksums), self.files)

    def fetch(self, on_download: OnDownload) -> None:
        for file in self.files:
            file.fetch(on_download)


BUILT_IN = {
    entry.about.name: entry
    for entry in (
        BuiltIn(nsl_kdd.SUBSET, nsl_kdd.load, (nsl_kdd.TRAIN_SUBSET, nsl_kdd.TEST), 7),
        BuiltIn(nsl_kdd.FULL, nsl_kdd.load, (nsl_kdd.TRAIN_FULL, nsl_kdd.TEST), 23),
        BuiltIn(cicids.SAMPLE, cicids.load_sample, cicids.SAMPLE_FILES, 23),
        BuiltIn(cicids.FULL, cicids.load_archive, (cicids.ARCHIVE,), 334),
        BuiltIn(demo.ABOUT, demo.load),
    )
}
