-- Checkpoints and Apply: the tables of the history crate.
-- A path is the bytes of a relative path. A node says what is at a path; NULL means nothing is.

CREATE TABLE history_state (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    -- Rises with every change, so that another process knows when to read again.
    revision INTEGER NOT NULL,
    -- The project folder and its ignore rules, as JSON.
    origin TEXT,
    -- The baseline layer that the live workspace descends from.
    layer INTEGER NOT NULL,
    -- Set once a rewind or refresh has begun: the newest checkpoint is then their undo data.
    sealed INTEGER NOT NULL
);
INSERT INTO history_state VALUES (1, 0, NULL, 0, 0);

CREATE TABLE checkpoints (
    seq INTEGER PRIMARY KEY,
    layer INTEGER NOT NULL,
    failure TEXT
);

-- The newest checkpoint in full. The stamp spares reading a file that has not changed.
CREATE TABLE checkpoint_head (
    path BLOB PRIMARY KEY,
    node BLOB NOT NULL,
    stamp BLOB
) WITHOUT ROWID;

CREATE TABLE checkpoint_deltas (
    seq INTEGER NOT NULL,
    path BLOB NOT NULL,
    old BLOB,
    new BLOB,
    PRIMARY KEY (seq, path)
) WITHOUT ROWID;

-- Layer 0 is the import. Each attach and refresh adds one over its parent.
CREATE TABLE baseline_layers (
    id INTEGER PRIMARY KEY,
    parent INTEGER NOT NULL
);

CREATE TABLE baseline_files (
    layer INTEGER NOT NULL,
    path BLOB NOT NULL,
    node BLOB,
    -- An attached file has no original in the project.
    attached INTEGER NOT NULL,
    PRIMARY KEY (layer, path)
) WITHOUT ROWID;

CREATE TABLE applied_files (
    id INTEGER PRIMARY KEY,
    apply INTEGER NOT NULL,
    layer INTEGER NOT NULL,
    path BLOB NOT NULL,
    old BLOB,
    new BLOB,
    attached INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('pending', 'applied', 'undone'))
);
