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
        let invalid = || {
            format!(
                "the schedule `{text}` is neither a duration such as `5m` or `2h` nor a cron line such as `0 6 * * *`"
            )
        };
        match humantime::parse_duration(text) {
            Ok(period) if (SHORTEST..=LONGEST).contains(&period) => Ok(Self::Every(period)),
            Ok(_) => Err(format!("the schedule `{text}` must be at least 1s and at most a year")),
            Err(_) if !text.contains([' ', '@']) || text.len() > 200 => Err(invalid()),
            Err(_) => {
                let cron = Cron::from_str(text).map_err(|_| invalid())?;
                cron.find_next_occurrence(&Utc::now(), false)
                    .map_err(|_| format!("the cron line `{text}` never comes round"))?;
                Ok(Self::Cron(cron.into()))
            }
        }
    }
}

impl Schedule {
    /// As `parse`, but a capital `M`, which means months and is mostly meant as minutes, is refused. A stored schedule
    /// keeps its meaning.
    pub fn from_input(text: &str) -> Result<Self, String> {
        let schedule = text.parse()?;
        if matches!(schedule, Self::Every(_)) && text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
            let (minutes, months) = (text.replace('M', "m"), text.replace('M', "months"));
            return Err(format!("the schedule `{text}` could mean minutes or months: write `{minutes}` or `{months}`"));
        }
        Ok(schedule)
    }

    /// `every 5 minutes`, in the largest unit that fits exactly. `None` for a cron line.
    pub fn in_words(&self) -> Option<String> {
        const UNITS: [(u64, &str); 6] =
            [(2_630_016, "month"), (604_800, "week"), (86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second")];
        let Self::Every(period) = self else { return None };
        let (length, unit) = UNITS.into_iter().find(|(length, _)| period.as_secs().is_multiple_of(*length))?;
        Some(match period.as_secs() / length {
            1 => format!("every {unit}"),
            number => format!("every {number} {unit}s"),
        })
    }

    /// The time from one poll to the next.
    pub fn period(&self) -> Duration {
        match self {
            Self::Every(period) => *period,
            Self::Cron(cron) => {
                let next = |time| cron.find_next_occurrence(&time, false).ok();
                let gap = next(Utc::now()).and_then(|first| (next(first)? - first).to_std().ok());
                gap.unwrap_or(LONGEST)
            }
        }
    }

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
