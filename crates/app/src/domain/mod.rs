//! The values that several layers pass between them, each with the rules that keep it valid. There is no I/O here.

mod decisions;
mod delivery;
mod event;
mod groups;
mod known;
mod lock_report;
mod package_facts;
mod schedule;
mod update;
mod watch;

pub use self::{
    decisions::Decisions,
    delivery::{Delivery, DeliveryStatus},
    event::{Event, EventType},
    groups::{Group, Member, Totals},
    known::{Known, Observation},
    lock_report::{AdvisoryCheck, LockReport, LockedPackage, Skipped},
    package_facts::{LicenseChange, PackageFacts},
    schedule::Schedule,
    update::{StoredUpdate, UpdateProgress, UpdateRequest, UpdateStatus},
    watch::{NewReceiver, Receiver, ReceiverKind, ShownWatch, Watch, WatchChanges},
};
