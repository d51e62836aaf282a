"""The journal: one SQLite file that is only ever appended to. docs/journal.md has the format."""

import json
import os
import secrets
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter

from ess_daemon.measurement import Counts
from ess_daemon.messages import Answer, Calibrated, HiddenVerdict, utc_now
from ess_daemon.procedure import Procedure
from ess_drivers.frames import Instrument
from ess_models.errors import InputError

FORMAT = 1
APPLICATION_ID = 0x45535331  # "ESS1"
FRAME_SLOTS = 16  # a frame's id is its answer's seq times this, plus its place in the burst
HISTORY_PAGE = 1000

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE journal (id TEXT NOT NULL, simulated INTEGER NOT NULL);
CREATE TABLE answers (
    seq INTEGER PRIMARY KEY, message TEXT NOT NULL, state TEXT, hidden TEXT, frames_crc INTEGER
);
CREATE TABLE frames (id INTEGER PRIMARY KEY, counts BLOB NOT NULL);
CREATE TABLE calibrations (
    id INTEGER PRIMARY KEY, message TEXT NOT NULL, instrument TEXT NOT NULL,
    wavelength_nm BLOB NOT NULL, frames BLOB NOT NULL
);
CREATE TABLE events (
    id INTEGER PRIMARY KEY, after_seq INTEGER NOT NULL, time TEXT NOT NULL, kind TEXT NOT NULL,
    procedure INTEGER, body TEXT NOT NULL
);
CREATE INDEX events_by_kind ON events (kind, id);
CREATE INDEX events_by_procedure ON events (procedure, id);
CREATE TABLE models (id TEXT PRIMARY KEY, file BLOB NOT NULL);
"""

STATE: TypeAdapter[Procedure | None] = TypeAdapter(Procedure | None)


@dataclass(frozen=True)
class Event:
    id: int
    after_seq: int
    time: str
    kind: str
    procedure: int | None
    body: Any


@dataclass(frozen=True)
class StoredCalibration:
    message: Calibrated
    instrument: Instrument
    frames: Counts  # the darks, then the burst


@dataclass(frozen=True)
class StoredAnswer:
    seq: int
    message: str
    state: str | None  # the procedure just after it; its scores may be blinded, so never show them
    hidden: str | None  # None until it is unblinded
    frames_crc: int | None


class Journal:
    """Reading, from any process, while the daemon writes. Use `JournalWriter` to append."""

    def __init__(self, path: Path, access: str = "ro") -> None:
        if not path.is_file():
            raise InputError(f"there is no journal at {path}. Give the daemon's --state-dir.")
        self.path = path
        try:
            uri = f"{path.resolve().as_uri()}?mode={access}"
            self.db = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=2)
        except sqlite3.Error as error:
            raise InputError(f"{path} cannot be opened: {error}.") from None
        try:
            self.id, self.simulated = self._identify()
        except BaseException:
            self.db.close()
            raise

    def _identify(self) -> tuple[str, bool]:
        try:
            if self._value("PRAGMA application_id") != APPLICATION_ID:
                raise InputError(f"{self.path} is not an ess journal.")
            if (version := self._value("PRAGMA user_version")) > FORMAT:
                raise InputError(
                    f"{self.path} has journal format {version}, and this release reads up to "
                    f"{FORMAT}. Upgrade ess-daemon."
                )
            name, simulated = self.db.execute("SELECT id, simulated FROM journal").fetchone()
        except sqlite3.Error as error:
            raise InputError(f"{self.path} cannot be read as a journal: {error}.") from None
        return name, bool(simulated)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def _value(self, sql: str, *values: object) -> Any:
        row = self.db.execute(sql, values).fetchone()
        return row[0] if row else None

    def last_seq(self) -> int:
        return self._value("SELECT max(seq) FROM answers") or 0

    def _events(self, clause: str, *values: object) -> list[Event]:
        rows = self.db.execute(f"SELECT * FROM events WHERE {clause}", values)
        return [Event(*row[:-1], body=json.loads(row[-1])) for row in rows]  # type: ignore[misc]

    def latest_event(self, kind: str) -> Event | None:
        return next(iter(self._events("kind = ? ORDER BY id DESC LIMIT 1", kind)), None)

    def events_of(self, procedure: int) -> list[Event]:
        return self._events("procedure = ? ORDER BY id", procedure)

    def last_procedure(self) -> int:
        started = self.latest_event("procedure")
        return (started and started.procedure) or 0

    def unblinded_through(self) -> int:
        """Hidden verdicts up to this seq may be shown."""
        event = self.latest_event("unblind")
        return event.after_seq if event else 0

    def answers(self, first: int, last: int) -> Iterator[str]:
        """Each as it was published, with its hidden verdict added once that is unblinded."""
        rows = self.db.execute(
            "SELECT iif(seq <= ? AND hidden IS NOT NULL,"
            " json_set(message, '$.unblinded', json(hidden)), message)"
            " FROM answers WHERE seq BETWEEN ? AND ? ORDER BY seq",
            (self.unblinded_through(), first, last),
        )
        return (message for (message,) in rows)

    def stored_answers(self, first: int, last: int) -> list[StoredAnswer]:
        rows = self.db.execute(
            "SELECT seq, message, state, iif(seq <= ?, hidden, NULL), frames_crc"
            " FROM answers WHERE seq BETWEEN ? AND ? ORDER BY seq",
            (self.unblinded_through(), first, last),
        )
        return [StoredAnswer(*row) for row in rows]

    def answer_count(self, first: int, last: int) -> int:
        sql = "SELECT count(*) FROM answers WHERE seq BETWEEN ? AND ?"
        return self._value(sql, first, last) or 0

    def seq_after(self, seq: int) -> int | None:
        following: int | None = self._value("SELECT min(seq) FROM answers WHERE seq > ?", seq)
        return following

    def frame_count(self, seq: int) -> int:
        span = seq * FRAME_SLOTS, (seq + 1) * FRAME_SLOTS - 1
        return self._value("SELECT count(*) FROM frames WHERE id BETWEEN ? AND ?", *span) or 0

    def frames(self, seq: int) -> list[Counts]:
        rows = self.db.execute(
            "SELECT counts FROM frames WHERE id BETWEEN ? AND ? ORDER BY id",
            (seq * FRAME_SLOTS, (seq + 1) * FRAME_SLOTS - 1),
        )
        return [np.frombuffer(counts, "<u2") for (counts,) in rows]

    def calibration(self, number: int) -> StoredCalibration:
        message, facts, axis, frames = self.db.execute(
            "SELECT message, instrument, wavelength_nm, frames FROM calibrations WHERE id = ?",
            (number,),
        ).fetchone()
        values = json.loads(facts)
        values |= {name: tuple(values[name]) for name in ("nonlinearity", "dark_pixels")}
        instrument = Instrument(wavelength_nm=np.frombuffer(axis, "<f8"), **values)
        counts = np.frombuffer(frames, "<u2").reshape(-1, len(instrument.wavelength_nm))
        return StoredCalibration(Calibrated.model_validate_json(message), instrument, counts)

    def last_calibration(self) -> int:
        return self._value("SELECT max(id) FROM calibrations") or 0

    def calibrated(self, first: int, last: int) -> list[Calibrated]:
        """The messages alone, which is far cheaper than `calibration`."""
        rows = self.db.execute(
            "SELECT message FROM calibrations WHERE id BETWEEN ? AND ? ORDER BY id", (first, last)
        )
        return [Calibrated.model_validate_json(message) for (message,) in rows.fetchall()]

    def model_file(self, name: str) -> bytes | None:
        file: bytes | None = self._value("SELECT file FROM models WHERE id = ?", name)
        return file

    def saved_procedure(self) -> Procedure | None:
        """The open procedure, as the latest answer or change of state left it."""
        event = self.latest_event("state")
        if event is None:
            return None
        later = self._value(
            "SELECT state FROM answers WHERE seq > ? ORDER BY seq DESC LIMIT 1", event.after_seq
        )
        return STATE.validate_json(later or json.dumps(event.body))

    def add_event(self, kind: str, procedure: int | None, body: object) -> int:
        """Needs write access."""
        cursor = self.db.execute(
            "INSERT INTO events SELECT NULL, coalesce(max(seq), 0), ?, ?, ?, ? FROM answers",
            (utc_now(), kind, procedure, json.dumps(body)),
        )
        return cursor.lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield


class JournalWriter(Journal):
    """The daemon's end. A commit survives a kill at once, and a power cut after `sync`."""

    def __init__(self, path: Path, simulated: bool) -> None:
        if not path.exists():
            _create(path, simulated)
        super().__init__(path, "rw")
        if self.simulated != simulated:
            self.db.close()
            held = "simulated" if self.simulated else "measured"
            raise InputError(
                f"{path} holds {held} records, and the two kinds never share a journal. "
                "Choose another --state-dir."
            )
        self.db.executescript("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0")
        self.seq = self.last_seq()
        self._unsettled = 0  # syncs since the last checkpoint
        self._frames = self._crc = 0
        self._wal = Path(f"{path.resolve()}-wal")

    def begin_answer(self) -> None:
        """Drop the frames of a burst that a kill or a full disk left without an answer."""
        self._frames = self._crc = 0
        self.db.execute("DELETE FROM frames WHERE id >= ?", ((self.seq + 1) * FRAME_SLOTS,))

    def add_frame(self, counts: Counts) -> None:
        raw = counts.astype("<u2", copy=False).tobytes()
        slot = (self.seq + 1) * FRAME_SLOTS + self._frames
        self.db.execute("INSERT INTO frames VALUES (?, ?)", (slot, raw))
        self._frames += 1
        self._crc = zlib.crc32(raw, self._crc)

    def add_answer(
        self,
        answer: Answer,
        state: Procedure | None,
        hidden: HiddenVerdict | None,
        last_frame: Counts | None,
    ) -> bytes:
        """Commit an answer and its last frame together. Returns the JSON to publish."""
        message = answer.__pydantic_serializer__.to_json(answer)
        self.db.execute("BEGIN")
        with self.db:
            if last_frame is not None:
                self.add_frame(last_frame)
            self.db.execute(
                "INSERT INTO answers VALUES (?, CAST(? AS TEXT), CAST(? AS TEXT), ?, ?)",
                (
                    answer.seq,
                    message,
                    STATE.serializer.to_json(state),
                    hidden and hidden.model_dump_json(),
                    self._crc if self._frames else None,
                ),
            )
        self.seq += 1
        return message

    def add_state(self, procedure: Procedure | None) -> None:
        self.add_event("state", None, STATE.dump_python(procedure, mode="json"))

    def next_calibration(self) -> int:
        return self.last_calibration() + 1

    def add_calibration(
        self, message: Calibrated, instrument: Instrument, frames: Sequence[Counts]
    ) -> None:
        facts = {field.name: getattr(instrument, field.name) for field in fields(instrument)}
        axis = facts.pop("wavelength_nm").astype("<f8").tobytes()
        raw = np.array(frames, "<u2").tobytes()
        self.db.execute(
            "INSERT INTO calibrations VALUES (?, ?, ?, ?, ?)",
            (message.calibration, message.model_dump_json(), json.dumps(facts), axis, raw),
        )

    def add_model(self, name: str, file: bytes) -> None:
        self.db.execute("INSERT OR IGNORE INTO models VALUES (?, ?)", (name, file))

    def sync(self) -> None:
        # SQLite locks the database and its -shm file, never the log, so this drops no lock.
        with self._wal.open("rb") as log:
            os.fdatasync(log)
        self._unsettled += 1
        if self._unsettled >= 200:  # never idle, so the log must be bounded here
            self.checkpoint()

    def checkpoint(self) -> None:
        if self._unsettled:
            self.db.execute("PRAGMA wal_checkpoint(PASSIVE)")
            self._unsettled = 0


def _create(path: Path, simulated: bool) -> None:
    """Built under another name, so that a kill leaves a whole journal or none."""
    draft = path.with_name(path.name + ".new")
    draft.unlink(missing_ok=True)
    db = sqlite3.connect(draft, isolation_level=None)
    try:
        db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        db.execute("INSERT INTO journal VALUES (?, ?)", (secrets.token_hex(4), simulated))
        db.execute("PRAGMA journal_mode = WAL")
    finally:
        db.close()
    draft.chmod(0o660)  # the group appends labels
    draft.rename(path)
