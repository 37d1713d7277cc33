//! Why a request has no answer, as a status and `{"error": message}`.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use inpic::Error;
use serde_json::json;

use super::reply;

pub type Outcome<T = Response> = Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    status: StatusCode,
    message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn internal(message: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    pub fn wrong_method() -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "searches and changes take POST, the rest GET")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::TooLarge { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            Error::NotMedia { .. } | Error::Unsupported { .. } | Error::NeedsFfmpeg { .. } => {
                StatusCode::UNSUPPORTED_MEDIA_TYPE
            }
            Error::Undecodable { .. } | Error::TooLittleDetail => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Io { .. } | Error::EmptyIndex => StatusCode::CONFLICT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, reply::json(&json!({ "error": self.message }))).into_response()
    }
}
