//! How paths and JSON are kept in a column.

use pidesk_confined::RelPath;
use rusqlite::{
    Result, Row,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef},
};
use serde::{Serialize, de::DeserializeOwned};

/// A path is stored as a blob of its bytes.
pub(crate) fn path_at(row: &Row, column: usize) -> Result<RelPath> {
    row.get(column).map(RelPath::from_bytes)
}

pub(crate) struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, assign: Assign) -> Result<()> {
        let json = serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        json.to_sql(assign)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let parsed = serde_json::from_str(value.as_str()?);
        parsed.map(Self).map_err(|error| FromSqlError::Other(error.into()))
    }
}
