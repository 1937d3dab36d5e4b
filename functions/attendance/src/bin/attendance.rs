//! Lists and corrects shifts.

use std::process::ExitCode;

use attendance::csv_response::Csv;
use attendance::shifts::{self, DateRange, ListShiftsResponse, Shift, ShiftFilter, ShiftId};
use attendance::sites;
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{Backend, BackendForUser, Owner};
use shared::error::Code;
use shared::http::{Either, Json, PathName, Query};
use shared::types::{ClientTimestamp, LexCursor, MAX_BATCH_SIZE, PageLimit, nullable};
use shared::{Error, Result, Store, route, serve_routes};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ShiftListFormat {
    #[default]
    Json,
    Csv,
}

#[derive(Deserialize, JsonSchema)]
struct ListShiftsQuery {
    /// The first date, in the site's time zone.
    #[schemars(extend("format" = "date"))]
    from: Option<String>,
    /// The last date, in the site's time zone.
    #[schemars(extend("format" = "date"))]
    to: Option<String>,
    #[schemars(extend("default" = MAX_BATCH_SIZE))]
    limit: PageLimit,
    cursor: Option<LexCursor>,
    #[serde(default)]
    format: ShiftListFormat,
}

impl ListShiftsQuery {
    fn parse_dates(&self) -> Result<DateRange> {
        DateRange::parse(self.from.as_deref(), self.to.as_deref())
    }

    async fn load_page(self, store: &Store, filter: ShiftFilter<'_>) -> Result<ListShiftsResponse> {
        let limit = self.limit.unwrap_or(MAX_BATCH_SIZE) as usize;
        shifts::list_shifts(store, filter, self.parse_dates()?, limit, self.cursor).await
    }
}

async fn list_site_shifts(
    _: Backend,
    PathName(site): PathName,
    Query(query): Query<ListShiftsQuery>,
    store: Store,
) -> Result<Either<Json<ListShiftsResponse>, Csv>> {
    let (is_empty, response) = if query.format == ShiftListFormat::Csv {
        let (csv, is_empty) = shifts::export_csv(&store, &site, query.parse_dates()?).await?;
        (is_empty, Either::Right(Csv(csv)))
    } else {
        let page = query.load_page(&store, ShiftFilter::Site(&site)).await?;
        (page.is_empty(), Either::Left(Json(page)))
    };
    // An unknown site is a 404 rather than an empty list. A deleted site keeps its shifts.
    if is_empty {
        sites::get_site(&store, &site).await?;
    }
    Ok(response)
}

async fn list_user_shifts(
    Owner(user): Owner,
    Query(query): Query<ListShiftsQuery>,
    store: Store,
) -> Result<Json<ListShiftsResponse>> {
    if query.format == ShiftListFormat::Csv {
        return Err(Error::invalid_field(
            "format",
            "must be `json`; only a site's attendance supports `csv`",
        ));
    }
    query.load_page(&store, ShiftFilter::User(&user)).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct CorrectShiftRequest {
    #[serde(rename = "in")]
    start: Option<ClientTimestamp>,
    #[serde(rename = "out", default, deserialize_with = "nullable")]
    end: Option<Option<ClientTimestamp>>,
}

async fn correct_shift(
    BackendForUser(user): BackendForUser,
    PathName(id): PathName,
    Json(request): Json<CorrectShiftRequest>,
    store: Store,
) -> Result<Json<Shift>> {
    let id = ShiftId { id: id.as_str().into(), user };
    let clamp_time = |at: ClientTimestamp| at.clamp_to_now(store.now());
    let (start, end) = (request.start.map(clamp_time), request.end.map(|end| end.map(clamp_time)));
    shifts::correct_shift(&store, &id, start, end).await.map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/sites/{site}/attendance", "List site shifts", list_site_shifts)
            .with_error_codes(&[Code::NotFound]),
        route("GET /v1/users/{user}/shifts", "List user shifts", list_user_shifts),
        route("PATCH /v1/users/{user}/shifts/{id}", "Correct a shift", correct_shift)
            .with_error_codes(&[Code::NotFound]),
    ])
}
