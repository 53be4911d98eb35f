//! The lines of a shell script that do more than print, move about or build, as sites.

use shipdiff_syntax::flow::Span;

use super::{
    scanned::{Scan, ScanLimits},
    site::{Site, SiteRole, head},
};
use crate::{
    commands,
    id::{ModuleId, PROGRAM, Target},
    kinds::EffectKind,
    reader::Reader,
    values::{taint::Marks, text::Text},
};

const MAX_SITES: usize = 2_000;

pub fn scan_shell_script(reader: Reader, module: ModuleId) -> Scan {
    let script = &reader.file(module).contents;
    // A download and the line that makes it executable may stand apart.
    let runs_a_payload = commands::runs_a_payload(script);
    let (mut sites, mut limits, mut start) = (Vec::new(), ScanLimits::default(), 0);
    for line in script.split(|byte| *byte == b'\n') {
        let span = Span { start, end: start + line.len() as u32 };
        start = span.end + 1;
        if line.trim_ascii_start().starts_with(b"#") || !commands::is_notable(line) {
            continue;
        }
        if sites.len() == MAX_SITES {
            limits.is_cut = true;
            break;
        }
        let fetches = commands::fetches(line);
        let mut marks = if fetches { commands::output_marks(line) & Marks::SECRET } else { Marks::empty() };
        if commands::runs_a_payload(line) || (runs_a_payload && fetches) {
            marks |= if fetches { Marks::DOWNLOADED } else { Marks::DECODED };
        }
        let site = Site::new(EffectKind::Process, "sh", &[Text::new(script.slice_ref(line))]);
        sites.push(Site {
            function: PROGRAM,
            span,
            marks,
            role: SiteRole::Starts(head(line)),
            detail: Vec::new(),
            ..site
        });
    }
    let started = reader.started_by(&String::from_utf8_lossy(script), module);
    let files = reader.snapshot();
    Scan::new(
        sites,
        started.into_iter().map(|module| (PROGRAM, Target::program(module), Span::default())).collect(),
        limits,
        reader.into_reads(),
        files,
    )
}
