//! The options of a request. They are in its query string, and parse as the command line's do.

use std::convert::Infallible;
use std::fmt::Display;
use std::str::FromStr;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use inpic::Still;

use super::{Failure, Outcome};

/// The options that have not been taken yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Params(Vec<(String, String)>);

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let text = parts.uri.query().unwrap_or_default();
        Ok(Self(form_urlencoded::parse(text.as_bytes()).into_owned().collect()))
    }
}

impl Params {
    /// Takes an option that may be repeated.
    pub fn all<T: FromStr<Err: Display>>(&mut self, name: &str) -> Outcome<Vec<T>> {
        let given: Vec<_> = self.0.extract_if(.., |(key, _)| key == name).collect();
        let parse = |(_, text): (_, String)| {
            text.parse().map_err(|cause| Failure::invalid(format!("{name}: {cause}")))
        };
        given.into_iter().map(parse).collect()
    }

    pub fn optional<T: FromStr<Err: Display>>(&mut self, name: &str) -> Outcome<Option<T>> {
        let mut values = self.all(name)?;
        if values.len() > 1 {
            return Err(Failure::invalid(format!("{name} is given more than once")));
        }
        Ok(values.pop())
    }

    pub fn required<T: FromStr<Err: Display>>(&mut self, name: &str) -> Outcome<T> {
        self.optional(name)?.ok_or_else(|| Failure::invalid(format!("{name} is missing")))
    }

    /// Takes `page` and `time`, with a `prefix` before each name.
    pub fn still(&mut self, prefix: &str) -> Outcome<Still> {
        let page = self.optional(&format!("{prefix}page"))?;
        Ok(Still { page, time: self.optional(&format!("{prefix}time"))? })
    }

    /// Refuses whatever is left, as a mistyped option would otherwise change nothing, silently.
    pub fn finish(self) -> Outcome<()> {
        match self.0.first() {
            Some((name, _)) => Err(Failure::invalid(format!("unknown option {name:?}"))),
            None => Ok(()),
        }
    }
}
