-- The Apply or undo that is under way, from its intent in the record to its outcome. Both are JSON.
CREATE TABLE transfer (
    id    INTEGER PRIMARY KEY CHECK (id = 1),
    phase TEXT NOT NULL,
    plan  TEXT NOT NULL
);

-- The checkpoint that was applied, and the original's owner, mode and attributes as JSON.
ALTER TABLE applied_files ADD COLUMN checkpoint INTEGER NOT NULL DEFAULT 0;
ALTER TABLE applied_files ADD COLUMN attributes TEXT;
CREATE INDEX applied_files_by_apply ON applied_files (apply, path);
CREATE TEMP TABLE applies AS
SELECT line ->> '$.report.id' AS id, max(seq) AS seq FROM entries
WHERE kind = 'apply' AND json_valid(line) GROUP BY 1;
UPDATE applied_files SET checkpoint = coalesce(
    (SELECT seq FROM applies WHERE id = apply), (SELECT max(seq) FROM checkpoints), 0);
DROP TABLE applies;

-- Who made the checkpoint's changes: 'step', 'merge' (a rewind or a refresh) or 'nobody'.
ALTER TABLE checkpoints ADD COLUMN writer TEXT NOT NULL DEFAULT 'step';
UPDATE checkpoints SET writer = CASE WHEN kind IN ('rewind', 'refresh') THEN 'merge' ELSE 'nobody' END
FROM entries WHERE entries.seq = checkpoints.seq AND kind <> 'tool_call';

-- Set where a rewind followed: the next checkpoint continues from that one, not from this.
ALTER TABLE checkpoints ADD COLUMN rewound_to INTEGER;
UPDATE checkpoints SET rewound_to = min(checkpoints.seq, rewinds.target)
FROM (
    SELECT line ->> 'to' AS target, (SELECT max(seq) FROM checkpoints WHERE seq < entries.seq) AS after
    FROM entries WHERE kind = 'rewind' AND json_valid(line)
) AS rewinds
WHERE rewinds.after = checkpoints.seq;

-- A written file's time, in nanoseconds, so that a rewind can keep files in their order.
ALTER TABLE checkpoint_deltas ADD COLUMN modified INTEGER;
