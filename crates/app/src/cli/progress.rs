use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use shipdiff_report::style::printable;
use shipdiff_service::archives::Progress;

/// A bar for each download, on standard error if that is a terminal. They vanish when this is dropped.
pub struct Downloads(MultiProgress);

impl Downloads {
    pub fn new() -> Self {
        Self(MultiProgress::new())
    }

    pub fn progress(&self) -> Progress {
        let (all, bars) = (self.0.clone(), Mutex::new(HashMap::new()));
        Some(Arc::new(move |name: &str, received, total| {
            let mut bars = bars.lock().unwrap_or_else(PoisonError::into_inner);
            let bar = bars.entry(name.to_owned()).or_insert_with(|| {
                let counts = if total.is_some() { "{bytes}/{total_bytes}" } else { "{bytes}" };
                all.add(bar(total, counts).with_message(printable(name).into_owned()))
            });
            bar.set_position(received);
        }))
    }
}

impl Drop for Downloads {
    fn drop(&mut self) {
        let _ = self.0.clear();
    }
}

pub fn bar(total: Option<u64>, counts: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{bar:30}} {counts} {{wide_msg}}"))
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style)
}
