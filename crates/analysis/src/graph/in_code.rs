//! Finds the modules that a piece of code loads, the files that it reads or starts, and the file names that it holds.
//!
//! A name may be put together from literals, variables, `+`, templates and `join`. Only its constant end is kept,
//! because the folder before it is usually known only at run time. So `a + "tes.md"` that is read counts for
//! `notes.md`.

use shipdiff_syntax::{
    flow::{Call, Item, Node, NodeId, Operator},
    module::Loader,
    paths::MAX_NAME_BYTES,
};

use super::reference::{OWN_PATH, Reference, References, UNKNOWN_START};
use crate::{
    apis::{
        names::OWN_FILE,
        signature::{Action, Role, Signature},
    },
    id::ModuleId,
    modules::Modules,
    reader::Reader,
    values::{
        evaluator::{Evaluator, Scope},
        text::Hole,
        value::{Shape, Value},
    },
    words::Use,
};

/// How many calls such as `join` and `realpath` a name is followed through, where their result is not known.
const MAX_CONVERSIONS: usize = 8;
/// A longer string of Python's is a text for people or a template.
const MAX_PYTHON_STRING_BYTES: usize = 255;
/// The last argument of these is a file or a folder, even if it has no extension.
const PATH_FUNCTIONS: [&str; 5] = ["join", "resolve", "joinpath", "with_name", "Path"];

/// In order. They depend on no other file.
pub fn references_in_code(modules: &Modules, module: ModuleId) -> Vec<Reference> {
    let reader = Reader::confined(modules);
    let evaluator = Evaluator::new(&reader);
    let Some(scope) = evaluator.scope(module, None) else { return Vec::new() };
    let mut search = Search { evaluator, scope, found: References::default() };
    if scope.flow.sees_own_text {
        search.found.add(OWN_PATH, Use::Reads);
    }
    for (node, id) in scope.flow.nodes.iter().zip(0..) {
        search.node(*node, id);
    }
    search.found.finish()
}

struct Search<'p> {
    evaluator: Evaluator<'p>,
    scope: Scope<'p>,
    found: References,
}

impl Search<'_> {
    fn node(&mut self, node: Node, id: NodeId) {
        let flow = self.scope.flow;
        match node {
            Node::Text { text, .. }
                if self.scope.module.is_python() && flow.text(text).len() > MAX_PYTHON_STRING_BYTES => {}
            Node::Text { text, .. } => self.found.mention(flow.name(text)),
            Node::Sum(items) if self.may_end_in_pieces(flow.items(items)) => {
                if let Some(name) = self.known_end(id) {
                    self.found.mention(&name);
                }
            }
            Node::Binary { operator: Operator::Divide, right, .. } if self.may_be_text(right) => {
                self.add(right, Use::Mentions);
            }
            Node::List(words) if self.scope.module.is_python() => {
                if let [program, arguments @ ..] = flow.items(words) {
                    self.command(program.value, arguments);
                }
            }
            Node::Call(call) => self.call(flow.call(call)),
            _ => {}
        }
    }

    fn call(&mut self, call: Call) {
        let (flow, arguments) = (self.scope.flow, self.scope.flow.items(call.arguments));
        self.evaluator.start();
        let Some(signature) = self.evaluator.glance_at(self.scope, call) else {
            let is_path_function = match flow.node(call.callee) {
                Node::Member { name, .. } => PATH_FUNCTIONS.contains(&flow.name(name)),
                _ => false,
            };
            if let Some(last) = arguments.last()
                && is_path_function
                && self.may_be_text(last.value)
            {
                self.add(last.value, Use::Mentions);
            }
            return;
        };
        if matches!(signature.action, Action::Read | Action::Open) {
            return self.read(call);
        }
        self.load_or_start(signature, arguments);
    }

    /// The function is only a guess, so any operand may be its file.
    fn read(&mut self, call: Call) {
        let (flow, arguments) = (self.scope.flow, self.scope.flow.items(call.arguments));
        if !self.scope.module.is_python() {
            return arguments.iter().take(1).for_each(|first| self.add(first.value, Use::Reads));
        }
        arguments.iter().for_each(|argument| self.add(argument.value, Use::Reads));
        if let Node::Member { object, .. } = flow.node(call.callee) {
            self.add(object, Use::Reads);
        }
    }

    fn load_or_start(&mut self, signature: Signature, arguments: &[Item]) {
        for (index, argument) in arguments.iter().enumerate() {
            match signature.role(index, None) {
                Role::Module => self.import(argument.value),
                Role::Script => self.add(argument.value, Use::Runs(self.scope.module.loader)),
                Role::Command => {
                    if let Some(Node::List(words)) =
                        arguments.get(index + 1).map(|next| self.scope.flow.node(next.value))
                    {
                        self.command(argument.value, self.scope.flow.items(words));
                    }
                }
                _ => {}
            }
        }
    }

    fn import(&mut self, name: NodeId) {
        let flow = self.scope.flow;
        // Python's `from a import b` may load the module `a.b`.
        if let Node::Member { object, name } = flow.node(name)
            && let Node::Call(package) = flow.node(object)
            && let [package] = flow.items(flow.call(package).arguments)
            && let Node::Text { text: package, .. } = flow.node(package.value)
            && self.scope.module.is_python()
        {
            if flow.text(package).len() <= MAX_NAME_BYTES {
                let dot = if flow.text(package).ends_with(b".") { "" } else { "." };
                self.found.add(&format!("{}{dot}{}", flow.name(package), flow.name(name)), Use::Imports);
            }
            return;
        }
        self.add(name, Use::Imports);
    }

    /// `spawn("sh", ["a.txt"])`, or `[sys.executable, "-u", "a.txt"]`.
    fn command(&mut self, program: NodeId, arguments: &[Item]) {
        let flow = self.scope.flow;
        let interpreter = match flow.node(program) {
            Node::Member { name, .. } if flow.name(name) == "execPath" => Some(Loader::Node),
            Node::Member { name, .. } if flow.name(name) == "executable" => Some(Loader::Python),
            Node::Text { text, .. } => Loader::of_command(flow.name(text)),
            _ if self.may_be_text(program) => self.known_end(program).and_then(|name| Loader::of_command(&name)),
            _ => None,
        };
        let Some(interpreter) = interpreter else { return };
        for argument in arguments {
            match self.known_end(argument.value) {
                Some(option) if interpreter == Loader::Python && (option == "-m" || option == "-c") => return,
                Some(option) if option.starts_with('-') => {}
                Some(script) => {
                    self.found.add(&script, Use::Runs(interpreter));
                    // What follows the script is that script's business. A shell's options take words too.
                    if interpreter != Loader::Shell {
                        return;
                    }
                }
                None if interpreter != Loader::Shell => return,
                None => {}
            }
        }
    }

    fn add(&mut self, name: NodeId, how: Use) {
        if let Some(name) = self.known_end(name) {
            self.found.add(&name, how);
        }
    }

    /// As much of the end of a string as is constant: `/data/a.txt` for `path.join(root, "data", name + ".txt")`, where
    /// `name` was given `"a"`.
    fn known_end(&mut self, mut node: NodeId) -> Option<String> {
        let flow = self.scope.flow;
        if let Node::Text { text, .. } = flow.node(node) {
            return (flow.text(text).len() <= MAX_NAME_BYTES).then(|| flow.name(text).to_owned());
        }
        for _ in 0..MAX_CONVERSIONS {
            // Past this, every literal is still a mention.
            if self.evaluator.is_exhausted(flow) {
                return None;
            }
            self.evaluator.start();
            if let Some(end) = end_of(&self.evaluator.value(self.scope, node)) {
                return Some(end);
            }
            node = self.converted(node)?;
        }
        None
    }

    /// What an unknown path is made from. `paths.join(a, "b.txt")` ends as its last argument does, whatever `paths` is.
    fn converted(&self, node: NodeId) -> Option<NodeId> {
        let flow = self.scope.flow;
        match flow.node(node) {
            Node::Read(variable) => flow.definitions(variable).last().map(|definition| definition.value),
            Node::Call(call) => {
                let call = flow.call(call);
                let object = if let Node::Member { object, .. } = flow.node(call.callee) { Some(object) } else { None };
                flow.items(call.arguments).last().map(|last| last.value).or(object)
            }
            _ => None,
        }
    }

    /// Whether the last two terms may both be constant, so that the sum ends in more than its last literal tells.
    fn may_end_in_pieces(&self, terms: &[Item]) -> bool {
        let flow = self.scope.flow;
        let is_empty = |node| matches!(flow.node(node), Node::Text { text, .. } if flow.text(text).is_empty());
        let last = terms.iter().rev().map(|term| term.value).filter(|node| !is_empty(*node)).take(2);
        last.filter(|node| self.may_be_text(*node)).count() == 2
    }

    /// Spares working out what is plainly no constant.
    fn may_be_text(&self, node: NodeId) -> bool {
        let flow = self.scope.flow;
        match flow.node(node) {
            Node::Text { .. } | Node::Sum(_) => true,
            Node::Member { name, .. } => matches!(flow.name(name), "url" | "filename"),
            Node::Read(variable) => match flow.definitions(variable).last() {
                Some(definition) => matches!(flow.node(definition.value), Node::Text { .. } | Node::Sum(_)),
                None => flow.global_name(variable).is_some_and(|name| name.starts_with("__file")),
            },
            _ => false,
        }
    }
}

/// `None` unless the value ends in a constant, or in the module's own path.
fn end_of(value: &Value) -> Option<String> {
    if value.is_own(OWN_FILE) {
        return Some(OWN_PATH.to_owned());
    }
    let Shape::Text(text) = &value.shape else { return None };
    let tail = &text.bytes[text.bytes.len().saturating_sub(MAX_NAME_BYTES)..];
    let tail = String::from_utf8_lossy(tail);
    let Some((at, hole)) = tail.char_indices().rfind(|(_, character)| Hole::is(*character)) else {
        return Some(tail.into_owned());
    };
    let (before, end) = tail[at..].split_at(hole.len_utf8());
    let is_own_path = before.as_bytes() == Value::api(OWN_FILE, false).to_text().bytes;
    match (is_own_path, end) {
        (true, _) => Some(format!("{OWN_PATH}{end}")),
        (false, "") => None,
        (false, _) => Some(format!("{UNKNOWN_START}{end}")),
    }
}
