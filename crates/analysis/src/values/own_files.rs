//! Paths that start from the module's own place, and what the files there hold.
//!
//! ```text
//! readFileSync(path.join(__dirname, "settings.json"))
//! json.load(open(Path(__file__).parent / "settings.json"))
//! ```

use shipdiff_syntax::{
    module::{Dialect, Loader},
    paths::resolve,
};

use super::{
    evaluator::Evaluator,
    taint::{Marks, Taint},
    text::{Hole, Text},
    value::{Shape, Value},
};
use crate::{
    apis::names::{OWN_FILE, OWN_FOLDER},
    id::ModuleId,
};

/// A longer file, or one of several lines, is a template or a table, and no operand.
const MAX_TEXT_BYTES: usize = 1 << 10;

fn own_folder() -> Value {
    Value::api(OWN_FOLDER, false)
}

/// What follows the module's own folder in a path that starts with it.
fn below_own_folder(path: &Value) -> Option<&str> {
    let rest = path.as_text()?.bytes.strip_prefix(&own_folder().to_text().bytes[..])?;
    str::from_utf8(rest).ok().filter(|rest| !rest.contains(Hole::is))
}

impl Evaluator<'_> {
    /// The folder that holds `path`, if that is the module itself or a folder near it.
    pub(super) fn folder_above(&mut self, path: &Value) -> Option<Value> {
        if path.is_own(OWN_FILE) {
            return Some(own_folder().to_text().into());
        }
        let is_near = path.is_own(OWN_FOLDER) || below_own_folder(path).is_some();
        is_near.then(|| self.join(&[path.clone(), Text::new("..").into()], b"/", Hole::default()))
    }

    /// The file called `name` in the module's own folder.
    pub(super) fn beside_own_file(&mut self, name: &Value) -> Value {
        self.join(&[own_folder(), name.clone()], b"/", Hole::default())
    }

    /// What reading the file at `path` gives in the module `home`, if it is JSON or one short line of the package.
    pub(super) fn own_file(&mut self, home: ModuleId, path: &Value) -> Option<Value> {
        let relative = format!(".{}", below_own_folder(path)?);
        let id = self.package.find(&resolve(self.package.path(home), &relative)?, Loader::Node)?;
        let stored = Taint::of(Marks::STORED);
        if self.package.is_json(id) {
            return Some(Value::from(Shape::Module(id)).tainted(&stored));
        }
        let file = self.package.file(id);
        let is_one_line = file.contents.len() <= MAX_TEXT_BYTES && !file.contents.trim_ascii().contains(&b'\n');
        // Code is examined as itself.
        (is_one_line && Dialect::of(file).is_none())
            .then(|| Value::from(Text::new(file.contents.clone())).tainted(&stored))
    }

    /// The value that parsing `source` as JSON gives, if that is a file of the package.
    pub(super) fn parsed_json(&mut self, source: &Value) -> Option<Value> {
        match source.shape {
            Shape::Module(id) if self.package.is_json(id) => Some(self.exports(id)),
            _ => None,
        }
    }
}
