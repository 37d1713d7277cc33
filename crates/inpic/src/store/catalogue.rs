//! One connection to the SQLite catalogue, with its errors turned into ours.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, DEFAULT_NAME, ErrorCode, FileControl, OpenFlags, Row, ToSql};

use super::disk::{damage, private};
use super::paths::bytes_of;
use super::{Cause, ContentHash, FORMAT_VERSION, Presence, Settings, pages};
use crate::media::Kind;
use crate::{Error, Result};

pub(super) type Values<'a> = &'a [&'a dyn ToSql];

/// A tuple with one field for each value of a row.
pub(super) trait FromRow: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error> {}

impl<T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>> FromRow for T {}

/// Each commit is copied out of the log at once, since SQLite passes over a damaged log in silence.
/// The triggers note which contents may have gained or lost their last file, for it to settle.
const TRACKING: &str = "
    PRAGMA synchronous = FULL;
    PRAGMA wal_autocheckpoint = 1;
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -16384;
    PRAGMA journal_size_limit = 16777216;
    CREATE TEMP TABLE touched (content INTEGER);
    CREATE TEMP TRIGGER file_added AFTER INSERT ON files
        BEGIN INSERT INTO touched VALUES (new.content); END;
    CREATE TEMP TRIGGER file_changed AFTER UPDATE ON files
        BEGIN INSERT INTO touched VALUES (old.content), (new.content); END;
    CREATE TEMP TRIGGER file_removed AFTER DELETE ON files
        BEGIN INSERT INTO touched VALUES (old.content); END;
    CREATE TEMP TRIGGER folder_changed AFTER UPDATE ON folders WHEN old.presence != new.presence
        BEGIN INSERT INTO touched SELECT content FROM files WHERE folder = new.id; END;
    CREATE TEMP TRIGGER content_described AFTER INSERT ON described
        BEGIN INSERT INTO touched VALUES (new.content); END;";

pub(crate) struct Catalogue {
    connection: Connection,
    path: PathBuf,
}

impl Catalogue {
    /// Makes the tables and has `fill` add to them, in one commit, unless they are there.
    pub(super) fn create(
        path: &Path,
        in_memory: bool,
        fill: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Self> {
        let catalogue = if in_memory {
            Self::in_memory(path)?
        } else {
            // SQLite gives its other files the permissions of this one.
            if !path.exists() {
                private().write(true).create_new(true).open(path).map_err(Error::io(path))?;
            }
            Self::connect(path, path, OpenFlags::SQLITE_OPEN_READ_WRITE, pages::layer())?
        };
        if catalogue.version()? == 0 {
            let reserve = FileControl::ReserveBytes(&mut (pages::CHECKSUM_BYTES as i32));
            (catalogue.connection.file_control(DEFAULT_NAME, reserve))
                .map_err(|error| explain(path, error))?;
            catalogue
                .script("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE")?;
            catalogue.script(include_str!("schema.sql"))?;
            catalogue.run("INSERT INTO settings VALUES (?)", &[&Settings::default().to_json()])?;
            fill(&catalogue)?;
            catalogue.script(&format!("PRAGMA user_version = {FORMAT_VERSION}; COMMIT"))?;
        }
        Ok(catalogue)
    }

    pub(super) fn in_memory(name: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        Self::connect(name, name, flags, c"memdb")
    }

    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::existing(path, path, OpenFlags::SQLITE_OPEN_READ_WRITE)
    }

    /// A reader needs the log and its shared memory, and cannot make them here. Where there is no
    /// log, there is no writer either, and the file can be taken as it is.
    pub(super) fn read_only(path: &Path) -> Result<Self> {
        if path
            .with_file_name(format!("{}-wal", path.file_name().unwrap_or_default().display()))
            .exists()
        {
            return Self::existing(path, path, OpenFlags::SQLITE_OPEN_READ_ONLY);
        }
        let escaped: String = bytes_of(path).iter().map(|byte| format!("%{byte:02x}")).collect();
        let uri = PathBuf::from(format!("file:{escaped}?immutable=1"));
        Self::existing(path, &uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
    }

    fn existing(path: &Path, address: &Path, flags: OpenFlags) -> Result<Self> {
        if !path.try_exists().map_err(Error::io(path))? {
            return Err(damage(path, "the file is missing"));
        }
        let catalogue = Self::connect(path, address, flags, pages::layer())?;
        match catalogue.version()? {
            FORMAT_VERSION => Ok(catalogue),
            _ => Err(damage(path, "its tables are missing")),
        }
    }

    fn connect(
        path: &Path,
        address: &Path,
        flags: OpenFlags,
        layer: &std::ffi::CStr,
    ) -> Result<Self> {
        let flags = flags | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags_and_vfs(address, flags, layer);
        let connection = connection.map_err(|error| explain(path, error))?;
        connection.busy_timeout(Duration::from_secs(60)).map_err(|error| explain(path, error))?;
        connection.set_prepared_statement_cache_capacity(64);
        Ok(Self { connection, path: path.into() })
    }

    fn version(&self) -> Result<u32> {
        self.value("PRAGMA user_version", &[])
    }

    /// False once a repair has put another file in its place. Windows lets none do that.
    pub(super) fn is_current(&self) -> bool {
        let mut has_moved = 0;
        #[cfg(unix)]
        let _not_for_memory =
            self.connection.file_control(DEFAULT_NAME, FileControl::HasMoved(&mut has_moved));
        has_moved == 0
    }

    /// Readies a connection for commits.
    pub(super) fn tracking(self) -> Result<Self> {
        self.script(TRACKING).map(|()| self)
    }

    pub(super) fn in_transaction(&self) -> bool {
        !self.connection.is_autocommit()
    }

    pub(super) fn script(&self, sql: &str) -> Result<()> {
        self.connection.execute_batch(sql).map_err(|error| self.explain(error))
    }

    /// Runs a statement and counts the rows that it changed.
    pub(super) fn run(&self, sql: &str, values: Values) -> Result<usize> {
        let changed =
            self.connection.prepare_cached(sql).and_then(|mut statement| statement.execute(values));
        changed.map_err(|error| self.explain(error))
    }

    pub(super) fn each_row(
        &self,
        sql: &str,
        values: Values,
        visit: &mut dyn FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement =
            self.connection.prepare_cached(sql).map_err(|error| self.explain(error))?;
        let mut rows = statement.query(values).map_err(|error| self.explain(error))?;
        while let Some(row) = rows.next().map_err(|error| self.explain(error))? {
            visit(row)?;
        }
        Ok(())
    }

    pub(super) fn each<T: FromRow>(
        &self,
        sql: &str,
        values: Values,
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.each_row(sql, values, &mut |row| {
            visit(T::try_from(row).map_err(|error| self.explain(error))?)
        })
    }

    pub(super) fn all<T: FromRow>(&self, sql: &str, values: Values) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, values, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// The row of a query that has at most one.
    pub(super) fn row<T: FromRow>(&self, sql: &str, values: Values) -> Result<Option<T>> {
        Ok(self.all(sql, values)?.pop())
    }

    /// The value of a query that has exactly one.
    pub(super) fn value<T: FromSql>(&self, sql: &str, values: Values) -> Result<T> {
        let row: Option<(T,)> = self.row(sql, values)?;
        Ok(row.ok_or_else(|| self.damage("a row is missing"))?.0)
    }

    pub(super) fn damage(&self, reason: impl Into<String>) -> Error {
        damage(&self.path, reason)
    }

    fn explain(&self, error: rusqlite::Error) -> Error {
        explain(&self.path, error)
    }
}

fn explain(path: &Path, error: rusqlite::Error) -> Error {
    use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType};
    let is_damage = matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
    ) || matches!(
        error,
        FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..)
    );
    if is_damage {
        damage(path, error.to_string())
    } else {
        Error::io(path)(io::Error::other(error.to_string()))
    }
}

impl ToSql for ContentHash {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(place)
    }
}

impl FromSql for ContentHash {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        FromSql::column_result(value).map(Self)
    }
}

/// Stores an enum as its place in its `ALL`.
macro_rules! numbered {
    ($($name:ty),*) => {$(
        impl ToSql for $name {
            fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
                (*self as i64).to_sql(place)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                let number = value.as_i64()?;
                Self::ALL.get(number as usize).copied().ok_or(FromSqlError::OutOfRange(number))
            }
        }
    )*};
}

numbered!(Cause, Kind, Presence);
