//! The names of one release: its modules, and what each name in them turns out to be.

mod members;
pub mod npm;
pub mod python;
mod source;
mod surface;
mod symbol;

pub use self::{
    members::{Entry, Members},
    source::Def,
    surface::{Mode, Surface, outline_ahead},
    symbol::{Outside, Symbol},
};
