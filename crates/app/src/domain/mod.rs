//! The values that several layers pass between them, each with the rules that keep it valid. There is no I/O here.

mod decisions;
mod delivery;
mod event;
mod groups;
mod known;
mod lock_report;
mod package_facts;
mod receiver;
mod schedule;
mod update;
mod watch;

pub use self::{
    decisions::Decisions,
    delivery::{Delivery, DeliveryStatus, Obstacle, Redelivered},
    event::{Event, EventType},
    groups::{Group, Member, Totals},
    known::{Known, Observation},
    lock_report::{AdvisoryCheck, LockReport, LockedPackage, Skipped},
    package_facts::{LicenseChange, PackageFacts},
    receiver::{NewReceiver, Receiver, ReceiverChanges, ReceiverKind, ReceiverStatus, SavedReceiver, ShownReceiver},
    schedule::Schedule,
    update::{StoredUpdate, UpdateProgress, UpdateRequest, UpdateStatus},
    watch::{BulkAction, BulkOutcome, ShownWatch, Watch, WatchChanges},
};
