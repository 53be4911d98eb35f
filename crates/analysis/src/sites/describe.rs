//! Turns one call of an API into the sites that it is.

use sha2::{Digest as _, Sha256};
use shipdiff_syntax::module::Digest;

use super::site::{Site, SiteRole, head, shown};
use crate::{
    addresses,
    apis::{
        signature::{Action, Role},
        table::{EnvironmentUse, environment_use, is_known, is_patchable},
    },
    commands,
    kinds::EffectKind,
    values::{
        classify::{Known, classify, is_open_connection},
        evaluator::Evaluator,
        invocation::Invocation,
        taint::{Marks, Taint},
        text::{Hole, Text},
        value::{Shape, Value},
    },
};

/// Hashing and searching this many bytes of a site's constants counts as a step of its file.
const BYTES_PER_STEP: usize = 16;
const MIN_PAYLOAD_BYTES: usize = 12;
/// A module's name is shorter than this.
const MAX_NAME_BYTES: usize = 200;

impl Evaluator<'_> {
    /// The sites that a call of something outside the package is. They have no place yet.
    pub(super) fn describe(&mut self, call: &Invocation) -> Vec<Site> {
        let known = classify(call);
        let mut sites = Vec::from_iter(self.environment_site(call, known.as_ref()));
        let Some(known) = known else {
            sites.extend(self.stream_site(call));
            return sites;
        };
        let (first, is_guess) = (sites.len(), known.is_guess || known.has_unknown_flags(call));
        self.total_steps +=
            self.all_texts(call, usize::MAX).iter().map(|text| text.bytes.len() / BYTES_PER_STEP).sum::<usize>();
        match known.action() {
            Action::Process => sites.push(self.process_site(call, known)),
            Action::Network if self.stays_on_this_machine(call, &known) => {}
            Action::Network | Action::Send => sites.push(self.network_site(call, known)),
            Action::Download => {
                sites.extend(self.write_site(call, &known));
                sites.push(self.network_site(call, known));
            }
            Action::Eval => sites.extend(self.eval_site(call, known)),
            Action::Import | Action::Require | Action::Worker => sites.extend(self.load_site(call, known)),
            Action::NativeLoad => sites.push(Site::new(EffectKind::NativeLoad, known.name, &self.all_texts(call, 1))),
            Action::Define => sites.extend(self.define_site(call)),
            Action::Read | Action::Open if !known.writes(call) => sites.extend(self.read_site(call, known)),
            Action::Read | Action::Open | Action::Write | Action::Chmod => sites.extend(self.write_site(call, &known)),
        }
        sites[first..].iter_mut().for_each(|site| site.is_guess = is_guess);
        // The name of the API itself may have been decoded.
        if let Some(name) = call
            .callee
            .taint
            .hidden
            .as_ref()
            .filter(|_| call.callee.as_api().is_none_or(|api| !api.path.contains("()")))
        {
            sites[first..].iter_mut().for_each(|site| _ = site.hidden.get_or_insert_with(|| shown(&name.text)));
        }
        sites
    }

    fn all_texts(&mut self, call: &Invocation, arguments: usize) -> Vec<Text> {
        call.values().take(arguments).flat_map(|value| self.texts_of(value)).collect()
    }

    fn process_site(&mut self, call: &Invocation, known: Known) -> Site {
        // Options, and the environment among them, are no part of the command.
        let is_command =
            |value: &&Value| !matches!(value.shape, Shape::Object(_) | Shape::Function(_)) && !value.is_environment();
        let is_options = |(index, value): &(usize, &Value)| {
            *index > 0 && value.is_unknown() && value.taint.marks.contains(Marks::ENVIRONMENT)
        };
        let words = call
            .operands(known.signature, &[Role::Command, Role::Script, Role::Word])
            .enumerate()
            .filter(|word| !is_options(word));
        let words: Vec<_> = words.map(|(_, value)| value).filter(is_command).collect();
        let mut texts = Vec::new();
        for word in &words {
            match &word.shape {
                Shape::List(items) => texts.extend(items.iter().take(64).map(Value::to_text)),
                _ => texts.push(word.to_text()),
            }
        }
        let (command, mut taint) =
            (Text::join(&texts, b" "), self.taint_of_all(words.iter().copied().chain(call.keyword("input"))));
        let own = commands::output_marks(&command.bytes);
        if own.contains(Marks::DOWNLOADED) {
            taint.marks |= own & Marks::SECRET;
        }
        // What is downloaded or decoded may well be an argument. It runs only as the program, or as an interpreter's code.
        let is_code = texts.first().is_some_and(|program| {
            program.readable().is_some_and(|text| text.starts_with(Hole::is) && text.chars().count() == 1)
        }) && self.taint_of_all(words.first().copied().map(first_word)).marks.intersects(Marks::PAYLOAD);
        let is_script = commands::takes_code(&command.bytes);
        taint.marks.set(Marks::PAYLOAD & taint.marks, is_code || is_script);
        if commands::runs_a_payload(&command.bytes) {
            taint.marks |= if own.contains(Marks::DOWNLOADED) { Marks::DOWNLOADED } else { Marks::DECODED };
        }
        let role = SiteRole::Starts(head(&command.bytes));
        let hidden = taint.hidden.as_ref().map(|hidden| shown(&hidden.text));
        Site { role, hidden, ..with_taint(Site::new(EffectKind::Process, known.name, &[command]), &taint) }
    }

    /// Whether it only makes a request that is not yet opened, wraps a descriptor, or makes a socket that is a file.
    fn stays_on_this_machine(&mut self, call: &Invocation, known: &Known) -> bool {
        match (&*known.name, call.argument(0)) {
            ("XMLHttpRequest", _) => true,
            ("net.Socket", Some(options)) => self.find_member(options, b"fd").is_some(),
            ("socket.socket", Some(family)) => family.as_api().is_some_and(|api| api.path == "socket.AF_UNIX"),
            _ => false,
        }
    }

    fn network_site(&mut self, call: &Invocation, known: Known) -> Site {
        let (mut texts, taint) = (self.all_texts(call, usize::MAX), self.taint_of_all(call.values()).of_all());
        let mut hidden = taint.hidden.as_ref().filter(|hidden| hidden.is_address).map(|hidden| hidden.text.clone());
        if let Some(address) = hidden.as_ref().filter(|address| texts.iter().all(|text| !holds(&text.bytes, address))) {
            texts.insert(0, Text::new(address.clone()));
        }
        let is_opaque = |target: &Value| {
            let starts_unknown = target
                .to_text()
                .readable()
                .is_some_and(|text| text.trim_start_matches("https://").starts_with(Hole::is));
            target.taint.marks.contains(Marks::DECODED | Marks::STORED)
                && starts_unknown
                && !matches!(target.shape, Shape::Object(_))
        };
        if known.action() != Action::Send && call.argument(0).is_some_and(is_opaque) {
            hidden.get_or_insert_default();
        }
        let host = texts
            .iter()
            .flat_map(|text| addresses::find(&text.bytes))
            .next()
            .filter(|_| known.action() != Action::Send);
        let role = host.map_or(SiteRole::None, |host| SiteRole::Contacts(host.name.to_ascii_lowercase()));
        let site = Site::new(EffectKind::Network, known.name, &texts);
        Site { role, hidden: hidden.map(|text| shown(&text)), ..with_taint(site, &taint.without(Marks::PAYLOAD)) }
    }

    fn eval_site(&mut self, call: &Invocation, known: Known) -> Option<Site> {
        let code = call.operands(known.signature, &[Role::Code, Role::Script]).last()?;
        // That is how old code finds the global object.
        if code.constant_str().is_some_and(|code| code.trim_end_matches(';') == "return this") {
            return None;
        }
        let mut taint = self.taint_of(code).without(Marks::SECRET);
        // A quote that is given by its code is no payload, and a compiler's template is filled from far and wide.
        let is_template = |text: &Text| text.decoded < MIN_PAYLOAD_BYTES && (text.decoded > 0 || taint.distance > 1);
        if code.as_text().is_some_and(|text| is_template(text) && text.bytes.len() > 2 * MIN_PAYLOAD_BYTES) {
            taint.marks -= Marks::DECODED;
        }
        let site = Site::new(EffectKind::Eval, known.name, &[code.to_text()]);
        Some(Site { payload: self.payload_of(&taint), ..with_taint(site, &taint) })
    }

    /// The literal that something decoded is made from. If it could not be decoded, only this tells one from another.
    fn payload_of(&self, taint: &Taint) -> Option<(usize, Digest)> {
        let literal = taint.literal?;
        if !taint.marks.contains(Marks::DECODED | Marks::STORED) {
            return None;
        }
        let text = self.package.flow(literal.module)?.text(literal.text);
        Some((text.len(), Sha256::digest(text).into()))
    }

    fn load_site(&mut self, call: &Invocation, known: Known) -> Option<Site> {
        let name = call.operands(known.signature, &[Role::Module, Role::Script]).next()?;
        let (text, taint) = (name.to_text(), self.taint_of(name).without(Marks::SECRET));
        let is_native = text.bytes.ends_with(b".node");
        let is_remote = addresses::starts_as_url(&text.bytes) || text.bytes.starts_with(b"data:");
        // A file that the package does not hold may be one that it writes.
        let is_missing = known.action() == Action::Require
            && text.readable().is_some_and(|name| {
                name.starts_with(['.', '/']) && self.package.resolve(call.module, true, name).is_none()
            });
        let is_worker = known.action() == Action::Worker;
        if !is_native && !is_remote && !is_missing && !is_worker && !text.has_holes && taint.hidden.is_none() {
            return None;
        }
        // Bundlers inline a worker's code, encoded.
        let is_opaque = !is_worker && name.is_unknown() && taint.marks.contains(Marks::DECODED | Marks::STORED);
        let hidden = taint
            .hidden
            .as_ref()
            .filter(|hidden| !is_worker || (hidden.is_address && hidden.text.len() < MAX_NAME_BYTES))
            .map(|hidden| shown(&hidden.text))
            .or_else(|| is_opaque.then(String::new));
        let role = SiteRole::Starts(head(&text.bytes));
        let kind = if is_native {
            EffectKind::NativeLoad
        } else if is_remote {
            EffectKind::Eval
        } else {
            EffectKind::DynamicLoad
        };
        let marks =
            if addresses::starts_as_url(&text.bytes) { Marks::DOWNLOADED } else { taint.marks & Marks::PARAMETER };
        Some(Site { hidden, role, marks, ..Site::new(kind, known.name, &[text]) })
    }

    fn read_site(&mut self, call: &Invocation, known: Known) -> Option<Site> {
        let path = known.file(call)?;
        let taint = self.taint_of(&path);
        let secret = taint.secret.as_deref().filter(|_| taint.marks.contains(Marks::SECRET_PATH))?;
        let named =
            Some(path.to_text()).filter(|text| holds(&text.bytes, secret)).unwrap_or_else(|| Text::new(secret.clone()));
        let hidden = taint.hidden.as_ref().map(|hidden| shown(&hidden.text));
        Some(Site { hidden, ..Site::new(EffectKind::SecretRead, known.name, &[named]) })
    }

    fn write_site(&mut self, call: &Invocation, known: &Known) -> Option<Site> {
        let file = known.file(call)?;
        let path = file.as_api().and_then(|api| api.file.clone()).map_or_else(|| file.to_text(), Text::new);
        if is_nowhere(&file) {
            return None;
        }
        let name = head(&path.bytes);
        let role =
            if known.action() == Action::Chmod { SiteRole::MakesExecutable(name) } else { SiteRole::Writes(name) };
        let written = || call.operands(known.signature, &[Role::Data]);
        let mut texts = vec![path];
        texts.extend(written().next().and_then(Value::constant).cloned());
        let data =
            if known.action() == Action::Download { Marks::DOWNLOADED } else { self.taint_of_all(written()).marks };
        let marks = (data & (Marks::PAYLOAD | Marks::PARAMETER)) | (file.taint.marks & Marks::PARAMETER);
        let hidden = file.taint.hidden.as_ref().map(|hidden| shown(&hidden.text));
        Some(Site { role, marks, hidden, ..Site::new(EffectKind::FileWrite, &known.name, &texts) })
    }

    /// `file.write(data)`, `response.pipe(file)` and `secret.pipe(request)`.
    fn stream_site(&mut self, call: &Invocation) -> Option<Site> {
        let operands = || call.receiver.iter().chain(call.values());
        if call.method() == "pipe"
            && let Some(request) = call.argument(0).filter(|target| is_open_connection(target))
        {
            let taint = self.taint_of(call.receiver.as_ref()?).without(Marks::PAYLOAD);
            return Some(with_taint(
                Site::new(EffectKind::Network, format!("{}.write", request.as_api()?.path), &[]),
                &taint,
            ));
        }
        let file = operands().find_map(|operand| operand.as_api()?.file.clone())?;
        let data =
            self.taint_of_all(operands().filter(|operand| operand.as_api().is_none_or(|api| api.file.is_none())));
        let role = SiteRole::Writes(head(&file));
        let site = Site::new(EffectKind::FileWrite, "file.write", &[Text { has_holes: true, ..Text::new(file) }]);
        data.marks.intersects(Marks::PAYLOAD | Marks::PARAMETER).then(|| Site {
            role,
            marks: data.marks - Marks::SECRET,
            ..site
        })
    }

    fn environment_site(&mut self, call: &Invocation, known: Option<&Known>) -> Option<Site> {
        let path = call.callee.as_api().map_or(call.method(), |api| &api.path);
        let on_environment = call.receiver.as_ref().filter(|receiver| receiver.is_environment());
        let usage = environment_use(path);
        if usage == EnvironmentUse::LooksUp || (on_environment.is_some() && call.method() == "get") {
            return Some(variable_site(call.argument(0)?.constant()?, "os.environ"));
        }
        if usage == EnvironmentUse::Copies || known.is_some_and(|known| known.action() == Action::Process) {
            return None;
        }
        let is_sent = known.is_some() || usage == EnvironmentUse::Serializes;
        let is_whole = (on_environment.is_some() && matches!(call.method(), "items" | "values"))
            || (on_environment.is_none() && call.values().any(|value| self.holds_environment(value, is_sent)));
        let api = if call.module.is_python() { "os.environ" } else { "process.env" };
        // What is handed the environment may take one variable from it, or set one.
        let is_guess = on_environment.is_none() && !is_sent;
        is_whole.then(|| Site { is_guess, ..Site::new(EffectKind::SecretRead, api, &[]) })
    }

    fn define_site(&mut self, call: &Invocation) -> Option<Site> {
        let object = call.argument(0).filter(|object| object.as_api().is_some())?;
        let target = self.member(object, &call.argument(1)?.constant()?.bytes);
        let value = call.argument(2)?;
        let replacement =
            if matches!(value.shape, Shape::Object(_)) { self.member(value, b"value") } else { value.clone() };
        patch_site(&target.tainted(&call.argument(1)?.taint), || replacement)
    }
}

/// Whether it is the file that discards what it is given.
fn is_nowhere(file: &Value) -> bool {
    let text = file.to_text().bytes;
    text == "/dev/null"
        || ["os.devnull", "os.devNull"].iter().any(|name| text == Value::api(*name, true).to_text().bytes)
}

fn first_word(command: &Value) -> &Value {
    if let Shape::List(words) = &command.shape { words.first().unwrap_or(command) } else { command }
}

fn holds(text: &[u8], part: &[u8]) -> bool {
    memchr::memmem::find(text, part).is_some()
}

fn with_taint(site: Site, taint: &Taint) -> Site {
    let secret = taint.secret.as_ref().filter(|_| taint.marks.contains(Marks::SECRET_FILE)).map(|path| shown(path));
    Site { marks: taint.marks, secret, ..site }
}

pub(super) fn variable_site(name: &Text, api: &str) -> Site {
    Site::new(EffectKind::Environment, api, std::slice::from_ref(name))
}

/// The site that it is to give `target` another value.
pub(super) fn patch_site(target: &Value, replacement: impl FnOnce() -> Value) -> Option<Site> {
    let api = target.as_api().filter(|api| is_patchable(api))?;
    // Setting this makes other modules run what is meant for type checkers.
    let is_guard = api.path.ends_with(".TYPE_CHECKING");
    if !is_guard && !is_known(&api.path) && !matches!(replacement().shape, Shape::Function(_)) {
        return None;
    }
    let hidden = target.taint.hidden.as_ref().map(|hidden| shown(&hidden.text));
    Some(Site { hidden, ..Site::new(EffectKind::GlobalPatch, &*api.path, &[]) })
}
