//! Keeps out everyone but the user who was given the address.
//!
//! The token is the first part of every path. A cookie would not do, as browsers send it to every
//! port of a host, and so to other users' servers.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{Failure, Outcome};

/// The page runs only its own scripts, reaches only this server, and cannot turn text into markup.
const POLICY: &str = "default-src 'self'; img-src 'self' blob:; object-src 'none'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// What every answer carries unless it says otherwise.
const HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// 128 random bits, in hexadecimal.
pub fn secret() -> anyhow::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| anyhow::anyhow!("no random numbers: {cause}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

pub async fn admit(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let mut response = match check(&token, request.uri().path(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn check(token: &str, path: &str, headers: &HeaderMap) -> Outcome<()> {
    let refuse = |why| Err(Failure::new(StatusCode::FORBIDDEN, why));
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    if !is_loopback(host) {
        return refuse("the Host must be 127.0.0.1 or localhost");
    }
    let own = format!("http://{host}");
    if headers.get_all(header::ORIGIN).iter().any(|origin| *origin != own) {
        return refuse("requests from other sites are refused");
    }
    if !is_same_secret(path.split('/').nth(1).unwrap_or_default(), token) {
        return refuse("use the whole address that `inpic serve` printed; it is new at each start");
    }
    Ok(())
}

/// Any port passes, so that a tunnel may end on another.
fn is_loopback(host: &str) -> bool {
    let names = ["127.0.0.1", "localhost", "[::1]"];
    host.parse::<Authority>().is_ok_and(|host| names.contains(&host.host()))
}

/// Takes as long however many digits are right.
fn is_same_secret(given: &str, token: &str) -> bool {
    let differences = given.bytes().zip(token.bytes()).map(|(a, b)| a ^ b);
    given.len() == token.len()
        && differences.fold(0, |all, bits| std::hint::black_box(all | bits)) == 0
}
