//! One step on the way to an effect. These names are public.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub kind: StepKind,
    pub path: String,
    /// In the raw view, from one. The first step has none.
    pub line: Option<usize>,
    /// In a long line, how many of its bytes come before the code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The call as it is written. For a hook or a command it is the name, and for an entry point other than the main one
    /// its path.
    pub code: String,
    /// Whether the old release lacks this step.
    pub new: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    /// An install hook starts the file.
    Hook,
    /// Building the sdist runs it.
    Build,
    /// Importing the package, or something that its manifest offers, loads it.
    EntryPoint,
    /// It is a module that can be imported by its path.
    Module,
    /// It is that of a `bin`, a console script or a `__main__.py`.
    Command,
    /// Somebody starts it by its path.
    Program,
    /// An import or a call.
    Call,
    /// The effect itself.
    Site,
}

impl Step {
    /// `path:line`, or the path alone.
    pub fn place(&self) -> String {
        self.line.map_or_else(|| self.path.clone(), |line| format!("{}:{line}", self.path))
    }
}

/// `from the postinstall hook → setup.js:3 → lib/a.js:10 (new)`. `None` if the effect's own place says as much.
pub fn describe_way(steps: &[Step]) -> Option<String> {
    let (first, calls) = steps.split_last()?.1.split_first()?;
    let path = &first.path;
    let mut way = match first.kind {
        StepKind::Hook => format!("from the {} hook", first.code),
        StepKind::Command => format!("from the command {}", first.code),
        StepKind::Build | StepKind::EntryPoint if calls.is_empty() => return None,
        StepKind::Build => "from the build".to_owned(),
        StepKind::EntryPoint if first.code.is_empty() => "from the entry point".to_owned(),
        StepKind::EntryPoint | StepKind::Module => format!("if {path} is imported"),
        StepKind::Program | StepKind::Call | StepKind::Site => format!("if {path} is started"),
    };
    // In a file that is added every step is new, and the first says it all.
    let (mut was_new, mut last_place) = (false, String::new());
    for step in [first].into_iter().chain(calls) {
        // In a minified file, many calls are in one line.
        if step.kind == StepKind::Call && step.place() != last_place {
            last_place = step.place();
            way += &format!(" → {last_place}");
        }
        if step.new && !was_new && !way.ends_with(" (new)") {
            way += " (new)";
        }
        was_new = step.new;
    }
    Some(way)
}
