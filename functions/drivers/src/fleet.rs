//! A fleet's identity and keys.

use geo_search::index::GeoIndexInclude;
use shared::keys::{self, Key};
use shared::store::Command;
use shared::types::{Name, Time};
use shared::{Digest, Result, Store, script_include};

script_include! {
    pub(crate) struct FleetInclude {
        geo_index: GeoIndexInclude,
        seen_key: Key,
        reservations_key: Key,
        rides_key: Key,
        removals_key: Key,
        now_us: Time,
    }
    "fleet.lua"
}

pub struct Fleet {
    pub(crate) id: Digest,
    pub(crate) name: Name,
}

impl Fleet {
    pub fn from_name(name: &Name) -> Self {
        Self { id: Digest::from_parts(&[&"fleet", &name.as_str()]), name: name.clone() }
    }

    /// Returns the fleet whose keys contain `id`, or `None` if it has no drivers.
    pub(crate) async fn load_by_id(store: &Store, id: Digest) -> Result<Option<Self>> {
        let name: Option<Name> =
            store.run_command(Command::new("HGET", keys::drivers(id)).arg("/fleet")).await?;
        Ok(name.as_ref().map(Self::from_name))
    }

    pub(crate) fn to_include(&self, store: &Store) -> FleetInclude {
        FleetInclude {
            geo_index: GeoIndexInclude {
                records_key: keys::drivers(self.id),
                positions_key: keys::driver_index(self.id),
                times_key: keys::driver_times(self.id),
            },
            seen_key: keys::drivers_seen(self.id),
            reservations_key: keys::reservations(self.id),
            rides_key: keys::rides(self.id),
            removals_key: keys::removed_drivers(self.id),
            now_us: store.now(),
        }
    }
}
