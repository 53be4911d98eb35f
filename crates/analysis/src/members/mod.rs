//! Opens the gzip, zip and tar files inside a package.

mod deflate;
mod gzip;
mod inner_code;
mod layer;
mod limits;
mod parts;
mod request;
mod tar;
mod zip;

pub use self::{
    deflate::is_ordinary,
    gzip::stored_name,
    inner_code::code_inside,
    limits::{MAX_DEPTH, MAX_MEMBER_BYTES, MAX_TOTAL_BYTES},
    parts::{Error, Format, Layer, member_format, quote},
    request::Request,
};
