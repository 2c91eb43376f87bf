-- `line` is the entry's JSON exactly as it was hashed; the other columns are indexes into it.
CREATE TABLE entries (
    seq    INTEGER PRIMARY KEY,
    parent INTEGER,
    kind   TEXT NOT NULL,
    -- For a checkpoint, the call that it follows.
    step   INTEGER,
    hash   TEXT NOT NULL,
    time   TEXT NOT NULL,
    line   TEXT NOT NULL
);
CREATE INDEX entries_by_step ON entries (step) WHERE step IS NOT NULL;
CREATE INDEX entries_by_kind ON entries (kind);
CREATE TRIGGER entries_are_never_changed BEFORE UPDATE ON entries
BEGIN SELECT RAISE(ABORT, 'entries are immutable'); END;
CREATE TRIGGER entries_are_never_erased BEFORE DELETE ON entries
BEGIN SELECT RAISE(ABORT, 'entries are immutable'); END;

-- Derived from the entries as they are appended.
CREATE TABLE desk_gates (
    seq           INTEGER PRIMARY KEY,
    time          TEXT NOT NULL,
    origin        TEXT NOT NULL,
    command       TEXT NOT NULL,
    verdict       TEXT NOT NULL,
    -- Both judges' readings, with thresholds and versions, as JSON.
    readings      TEXT NOT NULL,
    override      TEXT,
    call          INTEGER,
    ran           INTEGER NOT NULL DEFAULT 0,
    outcome       TEXT,
    exit_code     INTEGER,
    files_changed TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX desk_gates_by_call ON desk_gates (call);

CREATE TABLE ledger (
    id        INTEGER PRIMARY KEY,
    time      TEXT NOT NULL,
    after_seq INTEGER NOT NULL,
    call      TEXT NOT NULL
);

-- Batches of a reply or of a command's output, until the entry that holds all of it is committed.
CREATE TABLE stream (
    id      INTEGER PRIMARY KEY,
    channel TEXT NOT NULL,
    text    TEXT NOT NULL
);

-- Work that was acknowledged and has not begun.
CREATE TABLE inbox (
    id  INTEGER PRIMARY KEY AUTOINCREMENT,
    job TEXT NOT NULL
);

-- `after_seq` was the newest entry when the ask was acknowledged.
CREATE TABLE request_ids (id TEXT PRIMARY KEY, after_seq INTEGER NOT NULL) WITHOUT ROWID;

-- Small JSON values by name: pending work, the session's facts, spend, the draft.
CREATE TABLE slots (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;
