//! Coordinates and nearest-neighbor search, for drivers and sites.
//!
//! - [`geometry`]: coordinates, distances and search areas
//! - [`index`]: the stored records and their geo index
//! - [`search`]: nearest-neighbor search over an index
//!
//! The store's geo index shifts points by up to 0.6 m, so it only selects candidates. Every distance
//! is computed here, from the original coordinates.

pub mod geometry;
pub mod index;
pub mod search;
