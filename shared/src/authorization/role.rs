//! Callers who need a role. Each use case defines its own.

use std::marker::PhantomData;

use super::{AccessPolicy, Authorize, Principal};
use crate::Result;
use crate::error::Code;
use crate::http::Request;

pub trait RequiredRole {
    /// The role, such as `driver`.
    const NAME: &str;
    /// The path parameter that a role can be limited to, such as `fleet`. If the path lacks it, any
    /// scope is accepted, and the handler has to check it.
    const SCOPE: &str;
}

/// The caller `C`, which must have the role `R` unless it is the backend.
pub struct WithRole<C, R>(pub C, pub PhantomData<R>);

impl<C: Authorize, R: RequiredRole> Authorize for WithRole<C, R> {
    fn get_access_policy() -> AccessPolicy {
        let policy = C::get_access_policy();
        AccessPolicy { label: policy.label.replace("user", R::NAME), ..policy }
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        let (caller, role, scope) = (C::authorize_request(request).await?, R::NAME, R::SCOPE);
        if let Principal::User(session) = &request.principal
            && !session
                .roles
                .iter()
                .any(|held| held.grants_role(role, request.get_path_parameter(scope)))
        {
            return Err(Code::Forbidden.with_detail(format!(
                "This route requires the role `{role}`, or `{role}:<{scope}>` for this {scope}. The \
                 backend grants roles."
            )));
        }
        Ok(Self(caller, PhantomData))
    }
}
