//! A board's config.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::script_enum;
use shared::types::IanaTimeZone;

use crate::period::BoardPeriod;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ScoreOrder {
    #[default]
    Desc,
    Asc,
}

impl ScoreOrder {
    /// Converts a score to or from its stored form, which always sorts in ascending order.
    pub(crate) fn apply_sign(self, score: i64) -> i64 {
        if self == Self::Desc { -score } else { score }
    }
}

script_enum! {
    #[derive(Default, Serialize, Deserialize, JsonSchema)]
    #[serde(rename_all = "snake_case")]
    pub(crate) enum ScoreMode {
        #[default]
        Best = "best",
        Latest = "latest",
        Sum = "sum",
        Average = "average",
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TiePolicy {
    #[default]
    Earliest,
    Shared,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BoardReaders {
    #[default]
    Users,
    Service,
    Anyone,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BoardConfig {
    pub(crate) order: ScoreOrder,
    pub(crate) mode: ScoreMode,
    pub(crate) ties: TiePolicy,
    pub(crate) period: BoardPeriod,
    pub(crate) time_zone: IanaTimeZone,
    pub(crate) readers: BoardReaders,
}

impl BoardConfig {
    /// Returns whether stored scores have the same meaning under both configs.
    pub(crate) fn is_compatible_with(&self, other: &Self) -> bool {
        (self.order, self.mode, self.period) == (other.order, other.mode, other.period)
            && (self.period == BoardPeriod::None || self.time_zone.name() == other.time_zone.name())
    }
}
