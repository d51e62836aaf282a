"""The stills that appear in the capture software's folder, and when each may have been taken."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ess_models.errors import InputError
from ess_models.images.stills import SUFFIXES

MAX_ENTRIES = 20_000
MAX_DEPTH = 4
SETTLE_S = 0.3  # a file that changed within this time may still be being written


@dataclass(frozen=True)
class Still:
    """Times are on the monotonic clock. A file that changes becomes another Still."""

    path: Path
    version: tuple[int, int]  # its size and its time of change
    earliest_s: float  # it was not begun before this
    latest_s: float  # and was as it is now by this


class Folder:
    """Files are known by inode, so that renaming an old or half-written one makes nothing new."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._known: set[int] | None = None
        self._new: dict[int, Still] = {}
        self._scanned_s = 0.0

    def scan(self, keep_s: float) -> list[Still]:
        """The settled stills that began in the last `keep_s`. None from the first scan is new."""
        started_s = time.monotonic()
        known, self._known = self._known, None  # if this scan fails, the next is a first one
        files = {entry.inode(): entry for entry in self._files()}
        new = {}
        for inode, entry in files.items() if known is not None else ():
            before = self._new.get(inode)
            if before or inode not in (known or ()):
                still = self._observe(entry, before)
                if still and (not before or started_s - before.latest_s < keep_s):
                    new[inode] = still
        self._known, self._new, self._scanned_s = set(files), new, started_s
        return [
            still
            for still in new.values()
            if started_s - still.latest_s >= SETTLE_S
            and still.path.suffix.lower() in SUFFIXES
            and not still.path.name.startswith(".")
        ]

    def _observe(self, entry: os.DirEntry[str], before: Still | None) -> Still | None:
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError:
            return None
        path, version = Path(entry.path), (status.st_size, status.st_mtime_ns)
        if before and before.version == version:
            return replace(before, path=path)
        now_s = time.monotonic()
        # A copy that keeps its date tells that it is late. A date can only widen the doubt.
        dated_s = now_s - (time.time() - status.st_mtime)
        earliest_s = min(before.earliest_s if before else self._scanned_s, dated_s)
        return Still(path, version, earliest_s, now_s)

    def _files(self) -> Iterator[os.DirEntry[str]]:
        folders, count = [(str(self._path), 0)], 0
        while folders:
            folder, depth = folders.pop()
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if (count := count + 1) > MAX_ENTRIES:
                            raise InputError(
                                f"{self._path} holds over {MAX_ENTRIES:,} files. Archive the old."
                            )
                        if entry.is_file(follow_symlinks=False):
                            yield entry
                        elif entry.is_dir(follow_symlinks=False) and depth < MAX_DEPTH:
                            folders.append((entry.path, depth + 1))
            except OSError as error:
                if depth == 0 or not isinstance(error, PermissionError | FileNotFoundError):
                    raise InputError(f"{folder} cannot be listed: {error.strerror}.") from None
