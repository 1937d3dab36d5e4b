//! The authenticated caller of a request.

use std::rc::Rc;

use crate::session::Session;

#[derive(Clone)]
pub(crate) enum Principal {
    Anonymous,
    Backend,
    User(Rc<Session>),
}

impl Principal {
    pub fn session(&self) -> Option<&Rc<Session>> {
        if let Self::User(session) = self { Some(session) } else { None }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Anonymous => "nobody",
            Self::Backend => "service",
            Self::User(session) if session.identity.guest => "guest",
            Self::User(_) => "user",
        }
    }
}
