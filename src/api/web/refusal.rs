//! A gRPC status as an HTTP status and a JSON body.

use http::{
    HeaderValue, Response, StatusCode,
    header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE},
};
use serde_json::json;
use tonic::{Code, Status, body::Body};
use tonic_types::StatusExt;

/// The names and HTTP statuses that `google.rpc.Code` gives.
fn translate(code: Code) -> (&'static str, StatusCode) {
    match code {
        Code::InvalidArgument => ("INVALID_ARGUMENT", StatusCode::BAD_REQUEST),
        Code::FailedPrecondition => ("FAILED_PRECONDITION", StatusCode::BAD_REQUEST),
        Code::OutOfRange => ("OUT_OF_RANGE", StatusCode::BAD_REQUEST),
        Code::Unauthenticated => ("UNAUTHENTICATED", StatusCode::UNAUTHORIZED),
        Code::PermissionDenied => ("PERMISSION_DENIED", StatusCode::FORBIDDEN),
        Code::NotFound => ("NOT_FOUND", StatusCode::NOT_FOUND),
        Code::AlreadyExists => ("ALREADY_EXISTS", StatusCode::CONFLICT),
        Code::Aborted => ("ABORTED", StatusCode::CONFLICT),
        Code::ResourceExhausted => ("RESOURCE_EXHAUSTED", StatusCode::TOO_MANY_REQUESTS),
        Code::Cancelled => ("CANCELLED", StatusCode::from_u16(499).unwrap_or(StatusCode::BAD_REQUEST)),
        Code::Unimplemented => ("UNIMPLEMENTED", StatusCode::NOT_IMPLEMENTED),
        Code::Unavailable => ("UNAVAILABLE", StatusCode::SERVICE_UNAVAILABLE),
        Code::DeadlineExceeded => ("DEADLINE_EXCEEDED", StatusCode::GATEWAY_TIMEOUT),
        Code::DataLoss => ("DATA_LOSS", StatusCode::INTERNAL_SERVER_ERROR),
        Code::Internal => ("INTERNAL", StatusCode::INTERNAL_SERVER_ERROR),
        Code::Unknown | Code::Ok => ("UNKNOWN", StatusCode::INTERNAL_SERVER_ERROR),
    }
}

/// `exact` is for a fault that HTTP has a better status for than the code's.
pub(super) fn response(status: &Status, exact: Option<StatusCode>) -> Response<Body> {
    let (code, usual) = translate(status.code());
    let (reason, metadata) = status.get_details_error_info().map(|it| (it.reason, it.metadata)).unwrap_or_default();
    let body = json!({ "code": code, "message": status.message(), "reason": reason, "metadata": metadata });
    let mut response = super::json::with_body(body.to_string().into_bytes());
    *response.status_mut() = exact.unwrap_or(usual);

    let wait = status.get_details_retry_info().and_then(|retry| retry.retry_delay);
    let header = match response.status() {
        StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"podberth\""))),
        StatusCode::METHOD_NOT_ALLOWED => Some((ALLOW, HeaderValue::from_static("POST"))),
        _ => wait.map(|wait| (RETRY_AFTER, HeaderValue::from((wait.as_secs_f64().ceil() as u64).max(1)))),
    };
    response.headers_mut().extend(header);
    response
}
