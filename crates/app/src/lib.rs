//! The HTTP server: pages, the JSON API and the routes for operators.

pub mod http;
