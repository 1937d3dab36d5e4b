//! The extractors that authorize requests to room routes.

use std::ops::Deref;

use shared::authorization::{AccessPolicy, Authorize, UserOrBackend};
use shared::error::Code;
use shared::http::{FromRequest, Request};
use shared::types::User;
use shared::{Result, Store};

use super::room::{Room, build_not_member_error};

/// A member of the room in the path, or the backend. The room's scripts check the membership.
pub struct RoomMember {
    caller: UserOrBackend,
    pub room: Room,
}

impl Authorize for RoomMember {
    fn get_access_policy() -> AccessPolicy {
        AccessPolicy::for_backend_or_session("member, backend")
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        let caller = UserOrBackend::authorize_request(request).await?;
        let name = request
            .parse_path_name("room")
            .map_err(|error| caller.user().map_or(error, |_| build_not_member_error()))?;
        Ok(Self { caller, room: Room::from_name(name) })
    }

    async fn check_deferred_access(&self, store: &Store) -> Result<()> {
        match self.user() {
            Some(user) => self.room.check_membership(store, user).await,
            None => Ok(()),
        }
    }
}

/// The backend, or any user if `UserRooms` is true.
pub struct RoomCreator(UserOrBackend);

impl Authorize for RoomCreator {
    fn get_access_policy() -> AccessPolicy {
        AccessPolicy::for_backend_or_session("backend, or user with `UserRooms`")
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        let caller = UserOrBackend::authorize_request(request).await?;
        check_management_permission(caller.user(), request).map(|()| Self(caller))
    }
}

/// The backend, or the room's owner if `UserRooms` is true.
pub struct RoomManager(pub RoomMember);

impl Authorize for RoomManager {
    fn get_access_policy() -> AccessPolicy {
        AccessPolicy::for_backend_or_session("backend, or owner with `UserRooms`")
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        let member = RoomMember::authorize_request(request).await?;
        check_management_permission(member.user(), request).map(|()| Self(member))
    }

    async fn check_deferred_access(&self, store: &Store) -> Result<()> {
        self.0.check_deferred_access(store).await
    }
}

/// A [`RoomManager`], or the `user` in the path.
pub struct RoomManagerOrSelf(pub RoomMember);

impl Authorize for RoomManagerOrSelf {
    fn get_access_policy() -> AccessPolicy {
        let manager_label = RoomManager::get_access_policy().label;
        AccessPolicy::for_backend_or_session(format!("that member, {manager_label}"))
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        let member = RoomMember::authorize_request(request).await?;
        if !request
            .parse_path_name("user")
            .is_ok_and(|user| member.get_acting_user(Some(&user)).is_ok())
        {
            check_management_permission(member.user(), request)?;
        }
        Ok(Self(member))
    }

    async fn check_deferred_access(&self, store: &Store) -> Result<()> {
        self.0.check_deferred_access(store).await
    }
}

fn check_management_permission(user: Option<&User>, request: &mut Request) -> Result<()> {
    if user.is_none() || Store::from_request(request)?.settings().user_rooms {
        return Ok(());
    }
    Err(Code::Forbidden.with_detail(
        "Only the backend may create rooms and manage their members. To allow users, set the \
         UserRooms parameter to true.",
    ))
}

impl Deref for RoomMember {
    type Target = UserOrBackend;

    fn deref(&self) -> &UserOrBackend {
        &self.caller
    }
}

impl Deref for RoomCreator {
    type Target = UserOrBackend;

    fn deref(&self) -> &UserOrBackend {
        &self.0
    }
}
