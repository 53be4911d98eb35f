//! Tells whether a compressed file holds code.

use shipdiff_archive::File;
use shipdiff_syntax::{module::Dialect, paths::file_name};

use super::{
    limits::{MAX_DEPTH, MAX_MEMBER_BYTES},
    parts::{Error, Format, Layer, member_format},
    request::Request,
};
use crate::native::format::format_of;

/// The code in a member, by its path within the innermost layer.
pub fn code_inside(member: &File) -> Result<Vec<File>, Error> {
    let (mut found, mut room) = (Vec::new(), MAX_MEMBER_BYTES);
    let Some(request) = Request::of(member) else { return Ok(found) };
    // Packages hold hundreds of compressed tables, and their names tell what they are.
    let is_plain_gzip = member_format(member) == Some(Format::Gzip) && !request.may_nest;
    if !is_plain_gzip || is_code(&File::new(inner_name(member), member.mode, "")) {
        collect(member, &mut room, 1, &mut found)?;
    }
    Ok(found)
}

fn collect(member: &File, room: &mut u64, depth: usize, found: &mut Vec<File>) -> Result<(), Error> {
    if depth > MAX_DEPTH {
        return Err(Error::TooDeep);
    }
    let files = Layer::open(member, inner_name(member), room)?.files;
    for file in files.files() {
        if member_format(file).is_some() {
            collect(file, room, depth + 1, found)?;
        } else if is_code(file) {
            found.push(file.clone());
        }
    }
    Ok(())
}

fn inner_name(member: &File) -> &str {
    let name = file_name(&member.path);
    name.strip_suffix(".gz").unwrap_or(name)
}

/// Whether a rule would examine it, were it not compressed. None examines a shell script that no hook names.
fn is_code(file: &File) -> bool {
    Dialect::of(file).is_some_and(|dialect| !dialect.is_declarations())
        || file.path.ends_with(".pth")
        || format_of(&file.contents).is_some()
}
