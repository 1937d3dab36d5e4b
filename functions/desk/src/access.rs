//! The extractors that authorize requests to desk routes.

use shared::authorization::{AccessPolicy, Authorize, RequiredRole, UserOrBackend};
use shared::http::Request;
use shared::types::{Name, User};
use shared::{Result, Store};

use crate::desk::{Desk, build_not_owner_error};

pub struct AgentRole;

impl RequiredRole for AgentRole {
    const NAME: &str = "agent";
    const SCOPE: &str = "desk";
}

/// The owner of the ticket in the path, an agent of its desk, or the backend.
pub struct TicketAccess {
    pub desk: Desk,
    pub ticket_id: Name,
    /// The caller, unless that is an agent or the backend. The desk's scripts check the ownership.
    pub required_owner: Option<User>,
}

impl Authorize for TicketAccess {
    fn get_access_policy() -> AccessPolicy {
        AccessPolicy::for_backend_or_session("its owner, agent, backend")
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        let (caller, desk_name) =
            (<UserOrBackend>::authorize_request(request).await?, request.parse_path_name("desk"));
        let scope = desk_name.as_ref().map_or("", Name::as_str);
        let customer_session = caller.session().filter(|session| {
            !session.roles.iter().any(|role| role.grants_role(AgentRole::NAME, Some(scope)))
        });
        let required_owner = customer_session.map(|session| session.identity.user.clone());
        match (desk_name, request.parse_path_name("id")) {
            (Ok(name), Ok(ticket_id)) => Ok(Self { desk: Desk(name), ticket_id, required_owner }),
            (Err(error), _) | (_, Err(error)) => {
                Err(required_owner.map_or(error, |_| build_not_owner_error()))
            }
        }
    }

    async fn check_deferred_access(&self, store: &Store) -> Result<()> {
        let Some(owner) = &self.required_owner else { return Ok(()) };
        self.desk.get_ticket(store, self.ticket_id.as_str(), Some(owner)).await.map(drop)
    }
}
