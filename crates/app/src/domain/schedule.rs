//! When a watch is polled.

use std::{str::FromStr, time::Duration};

use chrono::Utc;
use croner::Cron;

const SHORTEST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);
/// Backing off stops here, unless the schedule itself is slower.
const MAX_BACK_OFF: Duration = Duration::from_secs(15 * 60);

pub enum Schedule {
    Every(Duration),
    /// In UTC.
    Cron(Box<Cron>),
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = |cause: &dyn std::fmt::Display| {
            format!("the schedule `{text}` is neither a duration such as 5m nor a cron line: {cause}")
        };
        match humantime::parse_duration(text) {
            Ok(period) if (SHORTEST..=LONGEST).contains(&period) => Ok(Self::Every(period)),
            Ok(_) => Err(format!("the schedule `{text}` must be at least 1s and at most a year")),
            Err(error) if !text.contains([' ', '@']) || text.len() > 200 => Err(invalid(&error)),
            Err(_) => {
                let cron = Cron::from_str(text).map_err(|error| invalid(&error))?;
                cron.find_next_occurrence(&Utc::now(), false).map_err(|_| invalid(&"it never comes round"))?;
                Ok(Self::Cron(cron.into()))
            }
        }
    }
}

impl Schedule {
    /// The wait until the next poll. Jitter keeps watches that were added together from staying together.
    pub fn wait(&self, failures: u32) -> Duration {
        let usual = match self {
            Self::Every(period) => period.mul_f64(0.9 + 0.1 * fastrand::f64()),
            Self::Cron(cron) => {
                let now = Utc::now();
                let until = cron
                    .find_next_occurrence(&now, false)
                    .ok()
                    .and_then(|next| (next - now).to_std().ok())
                    .unwrap_or(LONGEST);
                until + (until / 10).min(Duration::from_secs(10)).mul_f64(fastrand::f64())
            }
        };
        usual.saturating_mul(1 << failures.min(16)).min(MAX_BACK_OFF).max(usual)
    }
}

#[cfg(test)]
mod tests {
    use super::Schedule;

    #[test]
    fn waits_with_jitter_and_backs_off() {
        let seconds = |text: &str, failures| text.parse::<Schedule>().unwrap().wait(failures).as_secs();
        assert!((90..=100).contains(&seconds("100s", 0)) && (360..=400).contains(&seconds("100s", 2)));
        assert_eq!(seconds("100s", 40), 900);
        assert!(seconds("1d", 3) > 70_000 && seconds("*/5 * * * *", 0) <= 310);
    }
}
