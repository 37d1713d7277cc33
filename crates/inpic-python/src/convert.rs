//! Options on their way in, and results on their way out.

use std::path::PathBuf;
use std::str::FromStr;

use inpic::Scope;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;

use crate::error::{Raise, invalid};

/// Keyword arguments, whose names the Python package has checked. `None` stands for the default.
#[derive(FromPyObject)]
pub struct Keywords<'py>(Bound<'py, PyDict>);

impl<'py> Keywords<'py> {
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let Some(value) = self.0.get_item(name)?.filter(|value| !value.is_none()) else {
            return Ok(None);
        };
        value.extract::<T>().map(Some).map_err(|cause| {
            let (py, cause): (_, PyErr) = (value.py(), cause.into());
            if cause.is_instance_of::<PyOverflowError>(py) {
                invalid(format!("{name} cannot be {value}"))
            } else if cause.is_instance_of::<PyTypeError>(py) {
                PyTypeError::new_err(format!("{name}: {}", cause.value(py)))
            } else {
                cause
            }
        })
    }

    /// A value that is spelled as on the command line.
    pub fn parsed<T: FromStr<Err = inpic::Error>>(&self, name: &str) -> PyResult<Option<T>> {
        self.get::<String>(name)?.map(|text| text.parse().raise()).transpose()
    }
}

pub fn scope(paths: Option<Vec<PathBuf>>) -> Scope {
    paths.map_or(Scope::Everything, Scope::Paths)
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the library's results are JSON")
}
