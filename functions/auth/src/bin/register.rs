//! Creates, finds and updates accounts.

use std::process::ExitCode;
use std::time::Duration;

use auth::accounts::{self, Account, AccountPatch, generate_user};
use auth::passwords::{self, NewPassword, Password};
use auth::phone::Phone;
use auth::sessions::{self, NewSession, SessionGrant, build_disabled_error};
use auth::{Login, Precondition, known_addresses, throttle};
use futures_util::future::try_join;
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{
    Backend, BackendForUser, CallerSession, Owner, Register, SignInCaller,
};
use shared::error::Code;
use shared::http::{ClientInfo, Created, Json, NoContent, Query, WithCookie};
use shared::rate_limit::RateLimit;
use shared::types::{Batch, ClientIp, Item, Role, User, nullable};
use shared::{Error, Result, Store, route, serve_routes};

const ACCOUNTS_PER_IP: RateLimit = RateLimit {
    name: "accounts",
    limit: |settings| settings.accounts_per_address,
    window: Duration::from_hours(1),
};

#[derive(Deserialize, JsonSchema)]
struct CreateAccountRequest {
    login: Login,
    password: NewPassword,
    user: Option<User>,
    roles: Option<Batch<Role>>,
    client_ip: Option<ClientIp>,
}

async fn create_account(
    caller: SignInCaller<Register>,
    Json(body): Json<CreateAccountRequest>,
    client: ClientInfo,
    store: Store,
) -> Result<WithCookie<Created<SessionGrant>>> {
    let user =
        caller.check_backend_field("user", body.user)?.unwrap_or_else(|| generate_user("user"));
    let roles = caller.check_backend_field("roles", body.roles)?.map(|roles| roles.0);
    let client_ip = client.resolve_ip_address(body.client_ip)?;
    ACCOUNTS_PER_IP.acquire_permit_for_ip(&store, client_ip).await?;
    let password_hash = body.password.compute_hash()?;
    let precondition =
        accounts::create_account(&store, &user, &body.login, password_hash, roles.as_ref()).await?;
    let session = NewSession { precondition, ..NewSession::new(&store, user, client) };
    let store = &store.with_new_operation_id();
    let add_address = known_addresses::add_for_login(store, &body.login, client_ip);
    let ((), grant) = try_join(add_address, sessions::sign_in(store, caller, session)).await?;
    Ok(grant.ok_or_else(build_disabled_error)?.into_response(Created))
}

#[derive(Deserialize, JsonSchema)]
struct ChangePasswordRequest {
    password: NewPassword,
    /// The current password. Required unless the backend calls.
    current: Option<Password>,
    client_ip: Option<ClientIp>,
}

async fn change_password(
    Owner(user): Owner,
    CallerSession(own_session): CallerSession,
    Json(body): Json<ChangePasswordRequest>,
    client: ClientInfo,
    store: Store,
) -> Result<NoContent> {
    if own_session.is_some() && body.current.is_none() {
        return Err(Error::invalid_field("current", "is required"));
    }
    let client_ip = client.resolve_ip_address(body.client_ip)?;
    let account = accounts::read_account(&store, &user).await?;
    let login = account.get_login().ok_or_else(|| {
        Code::NotFound.with_detail(format!(
            "User `{}` has no login. The backend can add one with POST /v1/accounts.",
            user.as_str()
        ))
    })?;
    let precondition = if let Some(current) = &body.current {
        let owner = (&user, &login, &account);
        passwords::verify_current_password(&store, owner, current, client_ip).await?
    } else {
        // A password reset also ends a lockout caused by failed attempts.
        store.run_command::<()>(throttle::build_unlock_command(&login)).await?;
        Precondition::default()
    };
    let password_hash = body.password.compute_hash()?;
    let session_id = own_session.map(|session| session.id);
    let is_changed =
        accounts::set_password(&store, &user, password_hash, precondition, session_id).await?;
    is_changed.then_some(NoContent).ok_or_else(passwords::build_credentials_error)
}

async fn get_account(BackendForUser(user): BackendForUser, store: Store) -> Result<Json<Account>> {
    let record = accounts::read_account(&store, &user).await?;
    if !record.exists() {
        return Err(Code::NotFound.with_detail(format!("User `{}` has no account.", user.as_str())));
    }
    Account::from_record(user, &record).map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct FindAccountQuery {
    login: Option<Login>,
    phone: Option<Item>,
    region: Option<String>,
}

async fn find_account(
    _: Backend,
    Query(query): Query<FindAccountQuery>,
    store: Store,
) -> Result<Json<Account>> {
    let (parameter, identifiers) = match (query.login, query.phone) {
        (Some(login), None) => ("login", login.list_identifiers()),
        (None, Some(phone)) => {
            ("phone", vec![Phone::parse(&phone, query.region.as_deref())?.to_identifier()])
        }
        _ => return Err(Error::invalid_field("login", "or `phone` is required, but not both")),
    };
    let (user, record) = accounts::find_account(&store, &identifiers).await?.ok_or_else(|| {
        Code::NotFound.with_detail(format!(
            "No account has this `{parameter}`. In a query string, + must be encoded as %2B."
        ))
    })?;
    Account::from_record(user, &record).map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct UpdateAccountRequest {
    /// Cannot be changed; accepted so that a response can be sent back.
    user: Option<User>,
    /// Cannot be changed; accepted so that a response can be sent back.
    login: Option<Login>,
    roles: Option<Batch<Role>>,
    #[serde(default, deserialize_with = "nullable")]
    phone: Option<Option<Item>>,
    region: Option<String>,
    disabled: Option<bool>,
}

async fn update_account(
    BackendForUser(user): BackendForUser,
    Json(body): Json<UpdateAccountRequest>,
    store: Store,
) -> Result<Json<Account>> {
    let may_revoke_access = body.disabled == Some(true) || body.roles.is_some();
    let store = if may_revoke_access { store.with_memory_reserve() } else { store };
    let parse_phone = |phone: Item| Phone::parse(&phone, body.region.as_deref());
    let phone = body.phone.map(|phone| phone.map(parse_phone).transpose()).transpose()?;
    accounts::check_user_name(&store, &user).await?;
    if body.user.is_some_and(|body_user| body_user != user) {
        return Err(Error::invalid_field("user", "must equal the name in the path, or be omitted"));
    }
    if let Some(login) = body.login {
        let stored_login = accounts::read_account(&store, &user).await?.get_login();
        if stored_login.is_none_or(|stored_login| stored_login.to_id() != login.to_id()) {
            return Err(Error::invalid_field("login", "cannot be changed"));
        }
    }
    let roles = body.roles.map(|roles| roles.0);
    let patch = AccountPatch { roles, phone, disabled: body.disabled };
    let record = accounts::update_account(&store, &user, patch).await?;
    Account::from_record(user, &record).map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/accounts", "Create an account", create_account)
            .without_idempotency_key()
            .with_error_codes(&[Code::LoginTaken, Code::UserTaken]),
        route("GET /v1/accounts", "Find an account", find_account)
            .with_error_codes(&[Code::NotFound]),
        route("PUT /v1/users/{user}/password", "Change a password", change_password)
            .without_growth()
            .without_idempotency_key()
            .with_error_codes(&[Code::InvalidCredentials, Code::NotFound]),
        route("GET /v1/users/{user}/account", "Get an account", get_account)
            .with_error_codes(&[Code::NotFound]),
        route("PATCH /v1/users/{user}/account", "Update an account", update_account)
            .with_error_codes(&[Code::LoginIsNotUser, Code::PhoneTaken]),
    ])
}
