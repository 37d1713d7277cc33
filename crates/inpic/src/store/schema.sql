-- docs/index-format.md explains each table.
CREATE TABLE settings (json TEXT NOT NULL);

CREATE TABLE folders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL UNIQUE,
    mount BLOB NOT NULL,
    presence INTEGER NOT NULL
);

CREATE TABLE files (
    folder INTEGER NOT NULL,
    name BLOB NOT NULL,
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    inode INTEGER NOT NULL,
    content INTEGER,
    cause INTEGER,
    reason TEXT,
    PRIMARY KEY (folder, name)
) WITHOUT ROWID;
CREATE INDEX files_by_content ON files (content) WHERE content NOT NULL;
CREATE INDEX files_by_inode ON files (inode, changed) WHERE content NOT NULL;

CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    kind INTEGER NOT NULL,
    orphan INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX orphans ON contents (id) WHERE orphan;

CREATE TABLE columns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    kinds INTEGER NOT NULL,
    standard INTEGER NOT NULL
);

CREATE TABLE segments (
    id INTEGER PRIMARY KEY,
    col INTEGER NOT NULL,
    seal INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    views INTEGER NOT NULL,
    garbage INTEGER NOT NULL DEFAULT 0,
    modified INTEGER NOT NULL,
    hidden BLOB NOT NULL DEFAULT x''
);

CREATE TABLE described (
    content INTEGER NOT NULL,
    col INTEGER NOT NULL,
    segment INTEGER NOT NULL,
    first INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (content, col)
) WITHOUT ROWID;
CREATE INDEX described_by_segment ON described (segment, first);

CREATE TABLE owed (
    col INTEGER NOT NULL,
    content INTEGER NOT NULL,
    PRIMARY KEY (col, content)
) WITHOUT ROWID;

CREATE TABLE problems (
    content INTEGER NOT NULL,
    col INTEGER NOT NULL,
    cause INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (content, col)
) WITHOUT ROWID;
