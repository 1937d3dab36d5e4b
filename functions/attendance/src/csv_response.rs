//! A CSV file as a response.

use shared::http::{IntoResponse, Response, RouteSchemas, build_response};

pub struct Csv(pub String);

impl IntoResponse for Csv {
    fn into_response(self) -> Response {
        let mut response = build_response("text/csv; charset=utf-8", self.0);
        let disposition = http::HeaderValue::from_static("attachment; filename=attendance.csv");
        response.headers_mut().insert(http::header::CONTENT_DISPOSITION, disposition);
        response
    }

    fn add_schemas(route: &mut RouteSchemas) {
        route.add_text_response(200, "text/csv");
    }
}
