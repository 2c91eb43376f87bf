-- JSON: the columns that Jev is not shown.
ALTER TABLE boards ADD COLUMN withheld TEXT NOT NULL DEFAULT '[]';
-- Whether the import left out hidden rows or columns.
ALTER TABLE boards ADD COLUMN lacks_hidden INTEGER NOT NULL DEFAULT 0;
-- JSON: the columns in which several cards share a merged cell.
ALTER TABLE boards ADD COLUMN merged TEXT NOT NULL DEFAULT '[]';

-- JSON: [column, text] for each cell that its workbook displays otherwise than `cells` has it.
ALTER TABLE board_cards ADD COLUMN shown TEXT NOT NULL DEFAULT '[]';
