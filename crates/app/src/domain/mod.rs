//! The values that several layers pass between them, each with the rules that keep it valid. There is no I/O here.

mod delivery;
mod event;
mod known;
mod lock_report;
mod schedule;
mod watch;

pub use self::{
    delivery::{Delivery, DeliveryStatus},
    event::{Event, EventType},
    known::{Known, Observation},
    lock_report::{LockReport, LockedPackage, Skipped},
    schedule::Schedule,
    watch::{NewReceiver, Receiver, ReceiverKind, ShownWatch, Watch, WatchChanges},
};
