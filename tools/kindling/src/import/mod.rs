//! `kindling import`: imports a file through the API. Every row is validated before any is sent.

mod cells;
mod dates;
mod events;
mod fields;
mod numbers;
mod records;
mod table;
mod text;
mod total_rows;
mod upload;

use anyhow::Result;
use shared::types::Name;

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Views and other events, with the columns type, item or url, user, at, id and count
    Events(events::Options),
    /// A leaderboard's scores, with the columns user, score, duration_ms and at
    Scores {
        /// The leaderboard's name
        #[arg(long, value_parser = records::parse_name)]
        board: Name,
        #[command(flatten)]
        options: records::Options,
    },
    /// A fleet's drivers, with the columns user, lat, lng, available and at
    Drivers {
        /// The fleet's name
        #[arg(long, value_parser = records::parse_name)]
        fleet: Name,
        #[command(flatten)]
        options: records::Options,
    },
    /// Sites, with the columns site, lat, lng, radius_m, time_zone and name
    Sites(records::Options),
}

pub fn run_command(subcommand: Subcommand) -> Result<()> {
    match subcommand {
        Subcommand::Events(options) => events::import_events(&options),
        Subcommand::Scores { board, options } => {
            let path = format!("/v1/leaderboards/{}/scores", encode_path_segment(&board));
            records::import_records(&records::SCORES, &path, &options)
        }
        Subcommand::Drivers { fleet, options } => {
            let path = format!("/v1/fleets/{}/drivers", encode_path_segment(&fleet));
            records::import_records(&records::DRIVERS, &path, &options)
        }
        Subcommand::Sites(options) => {
            records::import_records(&records::SITES, "/v1/sites", &options)
        }
    }
}

fn encode_path_segment(name: &Name) -> String {
    name.as_str().replace('|', "%7C")
}
