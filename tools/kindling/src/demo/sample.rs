//! The schema of the sample data that the demo shares with the console.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Sample {
    pub queue: String,
    pub desk: String,
    pub board: String,
    pub fleet: String,
    pub cache: String,
    pub shopper: String,
    pub centre: Coordinates,
    pub sites: Value,
    pub products: Vec<Product>,
}

#[derive(Deserialize)]
pub struct Coordinates {
    pub lat: f64,
    pub lng: f64,
}

#[derive(Deserialize)]
pub struct Product {
    pub item: String,
}
