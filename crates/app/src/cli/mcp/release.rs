//! The tool that reads a file of a published release.

use std::{
    io::{self, Write},
    ops::RangeInclusive,
};

use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use shipdiff_archive::ByteSize;
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, Result},
    plural::count,
};
use shipdiff_diff::Text;
use shipdiff_report::style::printable;
use shipdiff_service::service::Service;
use shipdiff_syntax::secrets;

use super::{
    paging::{Paging, answer},
    pair::target,
};

pub const NAME: &str = "read_file";
pub const DESCRIPTION: &str =
    "Read a file of a published npm or PyPI release, with line numbers. Without `path`, list the release's files.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Arguments {
    /// `express`, `@scope/name` or `pypi:flask`.
    package: String,
    /// A version, tag or range; `latest` by default. On PyPI, `1.0__sdist` picks one of a release's archives.
    version: Option<String>,
    /// Inside the package, such as `lib/index.js`.
    path: Option<String>,
    /// The first line to read, from 1.
    line: Option<usize>,
    /// The last line to read.
    end_line: Option<usize>,
    #[serde(flatten)]
    paging: Paging,
}

pub async fn call(service: &Service, arguments: Arguments) -> Result<String> {
    let window = arguments.paging.window()?;
    let archive = service.releases.fetch(&target(&arguments.package, arguments.version.as_deref())?).await?;
    let side = archive.side();
    let release = format!("{} {}", side.name, side.label());
    let Some(path) = arguments.path else {
        let browsable = service.releases.browse(&archive).await?;
        let list = |out: &mut dyn Write| {
            writeln!(out, "{}: {}", printable(&release), count(browsable.files.len(), "file"))?;
            browsable
                .files
                .iter()
                .try_for_each(|file| writeln!(out, "  {} ({})", printable(&file.path), ByteSize(file.size)))
        };
        return answer(&window.collect(list)?, window);
    };
    let bytes = service.releases.file(&archive, &path).await?;
    off_thread(move || {
        let (_, decoded) = Text::decode_pair(&path, Default::default(), bytes);
        let text = escape_invalid(&decoded.bytes);
        let (text, first) = (secrets::mask(&text), arguments.line.unwrap_or(1));
        let lines = text.split_terminator('\n').count();
        if first > lines.max(1) {
            return Err(Error::bad_request(format!("{path} has only {}", count(lines, "line"))));
        }
        let last = arguments.end_line.unwrap_or(usize::MAX);
        if last < first {
            return Err(Error::bad_request("`end_line` comes before `line`"));
        }
        let heading = format!("=== {path} in {release} ({})", count(lines, "line"));
        answer(&window.collect(|out| write_lines(&heading, &text, first..=last, out))?, window)
    })
    .await?
}

/// Bytes that are not UTF-8 as `\xNN`, as a review shows them.
fn escape_invalid(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

fn write_lines(heading: &str, text: &str, wanted: RangeInclusive<usize>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", printable(heading))?;
    for (index, line) in
        text.split_terminator('\n').enumerate().take(*wanted.end()).skip(wanted.start().saturating_sub(1))
    {
        writeln!(out, "{}: {}", index + 1, printable(line))?;
    }
    Ok(())
}
