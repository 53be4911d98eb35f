//! Tells which API a call is of, by its name or by its shape.

use shipdiff_syntax::{flow::IMPORT, patterns::WordList};

use super::{
    invocation::Invocation,
    taint::{Marks, Taint},
    value::{Shape, Value},
};
use crate::{
    addresses,
    apis::{
        names::{Api, last_name},
        signature::{Action, Role, Signature},
        table::{
            EVAL, HTTP_VERBS, LINE, PROGRAM_AND_WORDS, REQUEST, SEND, is_another_package, is_connection, namesake_of,
            path_method, signature_of,
        },
    },
    commands,
    decoders::is_decoder,
};

const MAX_COMMAND_BYTES: usize = 4096;

static SENDERS: WordList = WordList::new(
    "write end send sendall sendto sendmail send_message storbinary setHeader setRequestHeader putheader",
);

static CHECKS: WordList = WordList::new("expect equal strictEqual toBe toEqual log info debug push append add test");

static CONNECTORS: WordList = WordList::new("open connect connect_ex request");

pub struct Known {
    pub signature: Signature,
    pub name: String,
    /// Whether it is known only by the shape of the call.
    pub is_guess: bool,
}

impl Known {
    pub fn action(&self) -> Action {
        self.signature.action
    }

    /// The file that a call of a file API is about.
    pub fn file(&self, call: &Invocation) -> Option<Value> {
        if !self.signature.has(Role::Path) {
            // The file is given a name that nobody chose.
            return Some(Value::unknown(call.hole, Taint::default()));
        }
        call.operands(self.signature, &[Role::Path]).next().cloned()
    }

    /// Whether a call of a file API writes.
    pub fn writes(&self, call: &Invocation) -> bool {
        if self.action() != Action::Open {
            return self.action() != Action::Read;
        }
        let is_write_mode = |mode: &str| mode.len() <= 4 && mode.contains(['w', 'a', 'x', '+']);
        let Some(mode) = call.operands(self.signature, &[Role::Mode, Role::Flags]).last() else { return false };
        mode.constant_str().is_some_and(is_write_mode)
            || mode.taint.marks.contains(Marks::WRITE_FLAG)
            || self.has_unknown_flags(call)
    }

    /// Whether it opens a file with flags that may or may not allow writing.
    pub fn has_unknown_flags(&self, call: &Invocation) -> bool {
        let is_unknown =
            |flags: &Value| flags.is_unknown() && !flags.taint.marks.intersects(Marks::READ_FLAG | Marks::WRITE_FLAG);
        self.signature.has(Role::Flags)
            && call.operands(self.signature, &[Role::Mode, Role::Flags]).last().is_some_and(is_unknown)
    }
}

pub fn classify(call: &Invocation) -> Option<Known> {
    let known = |signature: Signature, name: &str| Some(Known { signature, name: name.to_owned(), is_guess: false });
    let guessed = |signature: Signature, name: &str| Some(Known { signature, name: name.to_owned(), is_guess: true });
    if matches!(call.callee.shape, Shape::Function(_)) {
        // A client's own `post` leads to the network by more steps than are followed.
        let is_request = HTTP_VERBS.contains(&call.method()) && has_url(call);
        return if is_request { guessed(REQUEST, call.method()) } else { None };
    }
    let api = call.callee.as_api();
    let path = api.map_or(call.method(), |api| &api.path);
    if let Some(signature) = api.and_then(|api| signature_of(&api.path)) {
        return known(signature, if path == IMPORT { "import" } else { path });
    }
    let (name, is_foreign) = (last_name(path), api.is_some_and(is_another_package));
    if is_connection(path) && !call.arguments.is_empty() {
        if CONNECTORS.has(name) {
            return known(REQUEST, path);
        }
        return if SENDERS.has(name) { known(SEND, path) } else { None };
    }
    let namesake = namesake_of(name);
    if let Some(standard) = namesake
        && (standard.is_distinctive || (is_foreign && !path.contains("()")))
    {
        return known(standard.signature, standard.path);
    }
    if is_command(call, path, is_foreign) {
        return match namesake {
            Some(standard) if !is_foreign => known(standard.signature, standard.path),
            _ => guessed(if name.starts_with("exec") && name != path { LINE } else { PROGRAM_AND_WORDS }, path),
        };
    }
    if let Some((api, signature)) = path_method(name)
        && is_called_on_a_path(call, name)
    {
        return known(signature, api);
    }
    match name {
        "_compile" if call.receiver.is_some() && call.arguments.len() == 2 && call.callee.holder.is_none() => {
            known(EVAL, "module._compile")
        }
        "system" if api.is_none() && call.argument(0).is_some_and(may_be_command_line) => guessed(LINE, "os.system"),
        "setTimeout" | "setInterval" if call.argument(0)?.as_text().is_some() => known(EVAL, name),
        "loads" if path == "pickle.loads" && call.argument(0)?.taint.marks.contains(Marks::DECODED | Marks::STORED) => {
            known(EVAL, path)
        }
        _ if is_request(call, name, is_foreign) => guessed(REQUEST, if path.is_empty() { "(unknown)" } else { path }),
        _ => None,
    }
}

fn may_be_command_line(value: &Value) -> bool {
    // A chat's `system` prompt is a sentence, and starts with a capital.
    let is_line = |text: &[u8]| text.contains(&b' ') && !text[0].is_ascii_uppercase();
    value.taint.matters() || value.as_text().is_some_and(|text| is_line(&text.bytes))
}

/// Other things than paths have some of these methods too.
fn is_called_on_a_path(call: &Invocation, method: &str) -> bool {
    match method {
        "chmod" => call.arguments.len() == 1,
        "open" | "unlink" => call.receiver.as_ref().is_some_and(|receiver| receiver.as_text().is_some()),
        _ => true,
    }
}

/// Whether a call of something unknown has the shape of starting a process.
fn is_command(call: &Invocation, path: &str, is_foreign: bool) -> bool {
    let Some(program) = call.argument(0).and_then(Value::as_text) else { return false };
    let has_words = call.argument(1).is_some_and(|words| matches!(words.shape, Shape::List(_)));
    let is_named = match last_name(path) {
        _ if is_foreign => {
            !path.contains("()") && ["exec", "spawn", "shell", "$"].iter().any(|word| path.contains(word))
        }
        "exec" => return program.bytes.len() < MAX_COMMAND_BYTES && commands::is_notable(&program.bytes),
        name => name == "spawn",
    };
    is_named && (has_words || is_foreign)
}

fn has_url(call: &Invocation) -> bool {
    let is_url = |value: &Value| value.as_text().is_some_and(|text| addresses::starts_as_url(&text.bytes));
    call.values().take(2).chain(call.keyword("url")).any(is_url)
        || call.address.as_ref().is_some_and(|address| address.as_text().is_some())
}

/// Whether a call of something unknown has the shape of a request.
fn is_request(call: &Invocation, name: &str, is_foreign: bool) -> bool {
    let api = call.callee.as_api();
    let is_plain = api.is_some_and(|api| !api.is_imported || !is_foreign && api.path.contains('.'));
    let is_verb = HTTP_VERBS.contains(&name) && !is_plain && !is_look_up(call);
    // `post` on a library itself is hardly anything else. `get` may be a look-up, unless its answer is a response.
    let is_on_library =
        is_foreign && api.is_some_and(|api| api.path.matches('.').count() == 1 && !api.path.contains("()"));
    let is_sure = is_on_library
        && (matches!(name, "post" | "fetch" | "request")
            || (name == "get" && call.keyword("timeout").or(call.keyword("stream")).is_some()));
    let is_client =
        is_foreign && api.is_some_and(|api| !api.path.contains('.') || (call.is_new && name.contains("Socket")));
    let hides_address = |value: &Value| value.taint.hidden.as_ref().is_some_and(|hidden| hidden.is_address);
    let is_inert = is_plain
        || call.receiver.as_ref().is_some_and(|receiver| !matches!(receiver.shape, Shape::Unknown(_) | Shape::Api(_)));
    let is_check = || name.starts_with("assert") || CHECKS.has(name);
    let is_hidden =
        !is_inert && call.values().chain(&call.address).any(hides_address) && !is_check() && !is_decoder(name);
    // A server's `post` is given a handler, and a client's a body.
    let has_body = call.arguments.iter().skip(1).any(|argument| {
        argument.name.as_deref().is_none_or(|name| matches!(name, b"data" | b"json" | b"content" | b"files"))
    });
    let has_handler = call.values().any(|value| matches!(value.shape, Shape::Function(_)));
    let is_on_session = is_foreign && name == "post" && has_body && !has_handler;
    is_sure || is_on_session || ((is_verb || is_client) && has_url(call)) || is_hidden
}

/// Whether it is a method of a map, a set or a dictionary, whose key may well be an address.
fn is_look_up(call: &Invocation) -> bool {
    match call.receiver.as_ref().map(|receiver| &receiver.shape) {
        Some(Shape::List(_)) => true,
        Some(Shape::Object(_)) => call.module.is_python(),
        _ => false,
    }
}

/// Whether it could be a request, were its arguments known.
pub fn may_be_request(call: &Invocation) -> bool {
    let is_given = call.values().take(2).any(|value| value.taint.marks.contains(Marks::PARAMETER));
    let is_client =
        |api: &Api| is_another_package(api) && (HTTP_VERBS.contains(&last_name(&api.path)) || !api.path.contains('.'));
    is_given && call.callee.as_api().is_some_and(is_client)
}

pub fn is_open_connection(value: &Value) -> bool {
    value.as_api().is_some_and(|api| is_connection(&api.path))
}
