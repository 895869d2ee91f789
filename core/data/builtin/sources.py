"""The files of built-in datasets: where they are, and how they are fetched."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from core.errors import HardsightError
from core.files import atomic, cache_folder, sha256

OnDownload = Callable[[str, float], object]  # the file's name, and the share of it that has come
_TIMEOUT = 30


class MissingDataError(HardsightError):
    """A built-in dataset's files are not on this machine."""

    def __init__(self, message: str, dataset: str) -> None:
        super().__init__(message)
        self.dataset = dataset


@dataclass(frozen=True)
class SourceFile:
    folder: str
    name: str
    sha256: str
    mirrors: tuple[str, ...]  # addresses to which the file name is appended

    def find(self) -> Path | None:
        """The file in `HARDSIGHT_DATA`, or else in the cache."""
        roots = [os.environ.get("HARDSIGHT_DATA"), cache_folder()]
        paths = (Path(root).expanduser() / self.folder / self.name for root in roots if root)
        return next((path for path in paths if path.is_file()), None)

    def verified(self) -> Path:
        path = self.find()
        if path is None:
            raise HardsightError(f"{self.folder}/{self.name} is not on this machine.")
        if sha256(path) != self.sha256:
            raise HardsightError(
                f"{path} is not the published file: its checksum differs. Replace or remove it, "
                "or import it as your own data."
            )
        return path

    def fetch(self, on_download: OnDownload) -> Path:
        """Download into the cache from the first mirror that gives the right bytes."""
        import pooch
        import requests

        target = cache_folder() / self.folder / self.name
        found = self.find()
        if found and (found != target or sha256(found) == self.sha256):
            return self.verified()
        failures = []
        for mirror in self.mirrors:
            url = mirror + quote(self.name)
            download = pooch.HTTPDownloader(_Bar(self.name, on_download), 1 << 16, timeout=_TIMEOUT)
            try:
                with atomic(target) as partial:
                    download(url, str(partial), None)
                    self._check(partial)
                return target
            except requests.HTTPError as error:
                failures.append(f"{url}: the server refused ({error})")
            except requests.exceptions.ChunkedEncodingError:
                failures.append(f"{url}: the download broke off")
            except requests.RequestException:
                failures.append(f"{url}: the server could not be reached")
            except HardsightError as error:
                failures.append(f"{url}: {error}")
        raise HardsightError(
            f"Could not download {self.name}.\n" + "\n".join(failures) + "\n"
            f"You can also put the file in the folder {self.folder} under HARDSIGHT_DATA."
        )

    def _check(self, path: Path) -> None:
        if sha256(path) != self.sha256:
            with path.open("rb") as file:
                is_page = file.read(256).lstrip().startswith(b"<")
            raise HardsightError(
                "the answer is a web page, not the file" if is_page else "the checksum is wrong"
            )


@dataclass
class _Bar:
    """The part of tqdm's interface that pooch calls."""

    name: str
    on_download: OnDownload
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        self.on_download(self.name, min(1.0, self.done / self.total) if self.total else 0.0)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self.on_download(self.name, 1.0)
