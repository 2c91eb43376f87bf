-- The tables of the board crate. Each import adds a board, and the newest is the session's.

CREATE TABLE boards (
    id          INTEGER PRIMARY KEY,
    -- The newest entry before the import.
    added_after INTEGER NOT NULL,
    source      TEXT NOT NULL,
    fictional   INTEGER NOT NULL,
    -- These three are JSON.
    columns     TEXT NOT NULL,
    notes       TEXT NOT NULL,
    questions   TEXT NOT NULL
);

CREATE TABLE board_cards (
    board   INTEGER NOT NULL REFERENCES boards,
    number  INTEGER NOT NULL,
    -- The hash of what Jev is shown of the card.
    content TEXT NOT NULL,
    cells   TEXT NOT NULL,
    PRIMARY KEY (board, number)
);

CREATE TABLE board_runs (
    id        INTEGER PRIMARY KEY,
    board     INTEGER NOT NULL REFERENCES boards,
    model     TEXT NOT NULL,
    questions TEXT NOT NULL,
    -- The hash of the model and the questions.
    rubric    TEXT NOT NULL,
    -- JSON; NULL until the run has ended.
    ending    TEXT,
    cost_usd  REAL NOT NULL DEFAULT 0
);

-- Keyed by what was asked, not by card or run, so that nothing is paid for twice.
CREATE TABLE board_scores (
    rubric   TEXT NOT NULL,
    content  TEXT NOT NULL,
    run      INTEGER NOT NULL REFERENCES board_runs,
    decision TEXT,
    error    TEXT,
    CHECK ((decision IS NULL) <> (error IS NULL)),
    PRIMARY KEY (rubric, content)
) WITHOUT ROWID;
