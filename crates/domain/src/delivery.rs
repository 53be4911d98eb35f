//! One event on its way to one receiver.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{receiver::Receiver, watch::Watch};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryStatus {
    Pending,
    Delivered,
    Failed,
    /// It waits for its watch to be resumed, or its receiver to be enabled.
    Held,
}

impl std::fmt::Display for DeliveryStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Serialize, ToSchema)]
pub struct Delivery {
    pub id: i64,
    pub event_id: i64,
    pub watch_id: i64,
    /// The `id` of a receiver.
    pub receiver: String,
    pub status: DeliveryStatus,
    pub attempts: i64,
    /// Why the last attempt failed, or why it is held.
    pub last_error: Option<String>,
    #[serde(skip)]
    pub turn: i64,
}

/// Why a delivery is not attempted. The first is the least lasting.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    ReceiverDisabled,
    WatchPaused,
    WatchRemoved,
    ReceiverRemoved,
}

impl Obstacle {
    pub fn status(self) -> DeliveryStatus {
        if self == Self::ReceiverRemoved { DeliveryStatus::Failed } else { DeliveryStatus::Held }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::ReceiverDisabled => "its receiver is disabled",
            Self::WatchPaused => "its watch is paused",
            Self::WatchRemoved => "its watch was removed",
            Self::ReceiverRemoved => "its watch no longer has that receiver",
        }
    }
}

#[derive(Default, Serialize, ToSchema)]
pub struct Redelivered {
    /// How many are on their way.
    pub queued: usize,
    /// How many stay listed, because their receiver is disabled or has left their watch and no other there lacks them.
    pub blocked: usize,
}

impl Delivery {
    /// Where it goes now. A pause stops only new alerts, not those that are on their way.
    pub fn receiver_in<'a>(&self, watch: Option<&'a Watch>) -> Result<&'a Receiver, Obstacle> {
        let receivers = &watch.ok_or(Obstacle::WatchRemoved)?.notify;
        let receiver =
            receivers.iter().find(|receiver| receiver.id == self.receiver).ok_or(Obstacle::ReceiverRemoved)?;
        if receiver.disabled { Err(Obstacle::ReceiverDisabled) } else { Ok(receiver) }
    }

    pub fn stop(&mut self, obstacle: Obstacle) {
        self.status = obstacle.status();
        self.last_error = Some(obstacle.reason().to_owned());
    }
}
