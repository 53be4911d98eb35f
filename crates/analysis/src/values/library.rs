//! What the functions of the languages and their libraries give.

use std::rc::Rc;

use shipdiff_syntax::{
    flow::{IMPORT, RANGE},
    patterns::WordList,
};

use super::{
    classify::{Known, classify},
    evaluator::{BYTES_PER_STEP, Evaluator, MAX_ELEMENTS, with_secret_path},
    invocation::Invocation,
    taint::{Marks, Taint},
    text::{Text, beside_own_file},
    value::{Shape, Value},
};
use crate::{
    apis::{
        names::{Api, OWN_FILE, calls_in, canonical_module, last_name},
        signature::Action,
        table::UNKNOWN_REQUEST,
    },
    commands,
    decoders::Encoding,
};

/// A decoder is given no more than this, and counts as many steps as it gives bytes.
const MAX_ENCODED_BYTES: usize = 4 << 20;
/// `a().b().c()` is the longest chain whose end is still known as an API.
const MAX_CHAINED_CALLS: usize = 2;

/// Whether a function of this name answers a question about its operands, and gives nothing of them back.
fn only_measures(name: &str) -> bool {
    static NAMES: WordList = WordList::new(
        "includes startsWith endsWith indexOf lastIndexOf has hasOwnProperty hasOwn test isArray digest \
        byteLength existsSync statSync startswith endswith count find_spec isinstance issubclass hasattr callable len bool \
        find findIndex next exists isfile isdir is_file is_dir hexdigest type id",
    );
    NAMES.has(name)
}

/// Whether a function of this name only changes how a text or a stream is held.
fn converts(name: &str) -> bool {
    static NAMES: WordList = WordList::new(
        "toString text json read arrayBuffer decode trim strip join update final b64encode hexlify hex btoa \
        encodeURIComponent quote quote_plus compress gzipSync deflateSync on once replace slice Uint8Array bytes",
    );
    NAMES.has(name)
}

/// Whether a function of this name gives back all that it is given, in another form.
fn serializes(name: &str) -> bool {
    static NAMES: WordList = WordList::new(
        "stringify dumps dump entries keys values getOwnPropertyNames repr ascii pformat inspect format \
        urlencode URLSearchParams serialize encode pack list tuple sorted dict Map Blob from of concat iter",
    );
    NAMES.has(name)
}

impl Evaluator<'_> {
    pub(super) fn library_result(&mut self, call: &Invocation) -> Value {
        let api = call.callee.as_api();
        let name = api.map_or(call.method(), |api| last_name(&api.path));
        if let Some(value) = api.and_then(|api| self.function(&api.path, call)).or_else(|| self.method(call)) {
            return value;
        }
        if only_measures(name) {
            return Value::unknown(call.hole, Taint::default());
        }
        if let Some(encoding) = Encoding::undone_by(name) {
            return self.decode(encoding, call.argument(0), call);
        }
        let mut taint = self.operands(call);
        if !serializes(name) && self.is_handed_environment(call) {
            taint.marks -= Marks::ENVIRONMENT;
        }
        taint = taint.further(u8::from(!serializes(name) && !converts(name)));
        let (mut file, known) = (api.and_then(|api| api.file.clone()), classify(call));
        let action = known.as_ref().map(Known::action);
        match (action, known) {
            (Some(Action::Network | Action::Send | Action::Download), _) => taint = Taint::of(Marks::DOWNLOADED),
            (Some(Action::Process), _) => return self.output(call, taint),
            (Some(Action::Read | Action::Open | Action::Write), Some(known)) => {
                let (path, writes) = (known.file(call), known.writes(call));
                if let Some(path) = &path
                    && !writes
                    && !taint.marks.contains(Marks::SECRET_PATH)
                    && let Some(contents) = self.own_file(call.module, path)
                {
                    return contents;
                }
                let mut marks = taint.marks & Marks::PARAMETER;
                marks.set(Marks::SECRET_FILE, taint.marks.contains(Marks::SECRET_PATH) && !writes);
                // A path from a folder that is not known may be one of the package's own.
                marks.set(Marks::STORED, path.as_ref().and_then(Value::as_text).is_some_and(|path| path.has_holes));
                taint = Taint { secret: taint.secret, ..Taint::of(marks) };
                file = if writes { path.map(|path| path.to_text().bytes) } else { None };
            }
            // Another package's decoder, such as one for base58.
            (None, _)
                if name == "decode"
                    && call
                        .argument(0)
                        .is_some_and(|text| text.constant().is_some() && text.taint.marks.contains(Marks::STORED)) =>
            {
                taint.marks |= Marks::DECODED;
            }
            _ => {}
        }
        match api.filter(|api| (api.is_imported || action.is_some()) && calls_in(&api.path).count() < MAX_CHAINED_CALLS)
        {
            Some(api) => {
                Value::from(Shape::Api(Rc::new(Api { path: [&api.path, "()"].concat(), file, ..*api }))).tainted(&taint)
            }
            None if action == Some(Action::Network) => {
                Value::api(format!("{}()", UNKNOWN_REQUEST), false).tainted(&taint)
            }
            None => Value::unknown(call.hole, taint),
        }
    }

    /// The taint of all that a call is given.
    pub(super) fn operands(&mut self, call: &Invocation) -> Taint {
        let mut taint = self.taint_of_all(call.values());
        taint.add(&call.callee.taint.only(Marks::all()));
        if let Some(receiver) = &call.receiver {
            taint.add(&self.taint_of_elements(receiver));
        }
        taint
    }

    /// Whether the environment itself is an argument. Most functions that are given it pick a few variables.
    pub(super) fn is_handed_environment(&mut self, call: &Invocation) -> bool {
        call.values().any(|value| self.holds_environment(value, true))
    }

    /// What a process prints.
    fn output(&mut self, call: &Invocation, given: Taint) -> Value {
        let texts: Vec<_> = call.values().take(2).flat_map(|value| self.texts_of(value)).collect();
        let command = Text::join(&texts, b" ").bytes;
        let marks = commands::output_marks(&command);
        let secret = marks.contains(Marks::SECRET_FILE).then(|| given.secret.unwrap_or_else(|| command.into()));
        Value::unknown(call.hole, Taint { secret, ..Taint::of(marks) })
    }

    pub(super) fn decode(&mut self, encoding: Encoding, encoded: Option<&Value>, call: &Invocation) -> Value {
        let mut taint = self.operands(call);
        taint.add(&Taint::of(Marks::DECODED));
        let bytes = encoded.and_then(|value| match &value.shape {
            Shape::Codes(codes) => Some(codes),
            _ => Some(&value.constant()?.bytes),
        });
        let bytes = bytes.filter(|bytes| bytes.len() <= MAX_ENCODED_BYTES && self.spend(bytes.len() / BYTES_PER_STEP));
        let Some(decoded) = bytes.and_then(|bytes| encoding.decode(bytes)) else {
            return Value::unknown(call.hole, taint);
        };
        self.spend(decoded.len() / BYTES_PER_STEP);
        let is_buffer = encoding != Encoding::Rot13 && call.callee.as_api().is_none_or(|api| api.path != "atob");
        with_secret_path(Value::from(Text { is_buffer, ..Text::decoded(decoded) }).tainted(&taint.only(Marks::all())))
    }

    /// The text that has these codes. If they are not known, it counts as decoded if they come from a literal.
    fn of_codes(&mut self, codes: &Value, is_buffer: bool, call: &Invocation) -> Value {
        let mut taint = self.taint_of(codes);
        let bytes = match &codes.shape {
            Shape::Codes(codes) => Some(codes.to_vec()),
            Shape::List(codes) if self.spend(codes.len() / 4) => {
                codes.iter().map(|code| u8::try_from(code.as_number()?).ok()).collect()
            }
            _ => None,
        };
        let Some(bytes) = bytes else {
            taint.marks.set(Marks::DECODED, taint.marks.intersects(Marks::STORED | Marks::DECODED));
            return Value::unknown(call.hole, taint);
        };
        with_secret_path(Value::from(Text { is_buffer, ..Text::decoded(bytes) }).tainted(&taint.only(Marks::all())))
    }

    fn load(&mut self, call: &Invocation) -> Option<Value> {
        let name = call.argument(0)?;
        let text = name.as_text()?.readable()?;
        let is_require = call.callee.as_api().is_some_and(|api| api.path == "require");
        let hidden = Taint { hidden: name.taint.hidden.clone(), ..Taint::default() };
        let module = match self.package.resolve(call.module, is_require, &beside_own_file(text)) {
            Some(module) => Shape::Module(module).into(),
            None if name.constant().is_none() || text.starts_with(['.', '/']) => {
                Value::unknown(call.hole, Taint::default())
            }
            None => {
                let is_top =
                    call.callee.as_api().is_some_and(|api| api.path == "__import__") && call.arguments.len() == 1;
                let path = canonical_module(if is_top { text.split('.').next()? } else { text });
                Value::api(path, !matches!(path, "process" | "builtins"))
            }
        };
        Some(module.tainted(&hidden))
    }

    /// `None` unless it is a function that is imitated.
    fn function(&mut self, path: &str, call: &Invocation) -> Option<Value> {
        let number = |index: usize| call.argument(index).and_then(Value::as_number);
        let all = || call.values().cloned().collect::<Vec<_>>();
        if path == "module.createRequire" || path == "createRequire" {
            return Some(Value::api("require", false));
        }
        if call.arguments.is_empty() && matches!(path, "Map" | "Set" | "dict") {
            return Some(Value::list(Vec::new()));
        }
        let first = call.argument(0)?;
        Some(match path {
            IMPORT | "require" | "__import__" | "importlib.import_module" => return self.load(call),
            "Buffer.from" | "Buffer" | "codecs.decode" => {
                match call.argument(1).and_then(Value::constant_str).and_then(Encoding::named) {
                    Some(encoding) => self.decode(encoding, Some(first), call),
                    None => self.buffer(first, call)?,
                }
            }
            "codecs.encode" if Encoding::named(call.argument(1)?.constant_str()?) == Some(Encoding::Rot13) => {
                self.decode(Encoding::Rot13, Some(first), call)
            }
            "marshal.loads" => self.decode(Encoding::Opaque, None, call),
            "Uint8Array" | "Uint8Array.from" | "bytes" | "bytearray"
                if call.arguments.len() == 1 || first.as_text().is_some() =>
            {
                self.buffer(first, call)?
            }
            "String.fromCharCode" | "String.fromCodePoint" | "chr" | "unichr" => {
                self.of_codes(&Value::list(all()), false, call)
            }
            "unescape" | "decodeURI" | "decodeURIComponent" | "urllib.parse.unquote" => {
                let text = first.constant().filter(|text| self.spend(text.bytes.len() / BYTES_PER_STEP))?;
                let bytes: Vec<u8> = percent_encoding::percent_decode(&text.bytes).collect();
                // An honest escape is for the odd character.
                let is_hidden = bytes.len() * 2 <= text.bytes.len();
                Value::from(if is_hidden { Text::decoded(bytes) } else { text.changed_to(bytes) })
            }
            "parseInt" | "Number.parseInt" | "Number" | "int" => {
                let radix = number(1)
                    .map_or(Some(10), |radix| u32::try_from(radix).ok().filter(|radix| (2..=36).contains(radix)))?;
                Shape::Number(first.as_number().or_else(|| i64::from_str_radix(first.constant_str()?, radix).ok())?)
                    .into()
            }
            "ord" => Shape::Number((*first.constant()?.bytes.first()?).into()).into(),
            "len" => self.member(first, b"length"),
            RANGE => {
                let (start, end) = if call.arguments.len() == 1 { (0, number(0)?) } else { (number(0)?, number(1)?) };
                let step = usize::try_from(number(2).unwrap_or(1)).ok().filter(|step| *step > 0)?;
                let count = usize::try_from(end.checked_sub(start)?).ok()? / step;
                (count <= MAX_ELEMENTS && self.spend(count / 4)).then_some(())?;
                Value::list((start..end).step_by(step).map(|number| Shape::Number(number).into()).collect())
            }
            "enumerate" => {
                let numbered = self.elements(first)?.into_iter().zip(0..);
                Value::list(
                    numbered.map(|(element, index)| Value::list(vec![Shape::Number(index).into(), element])).collect(),
                )
            }
            "reversed" => self.reversed(first)?,
            "map" => self.map(call.argument(1)?, first, call)?,
            "list" | "tuple" | "Array.from" if call.arguments.len() == 1 => {
                Value::list(self.elements(first)?).tainted(&first.taint.only(Marks::all()))
            }
            "Array.from" | "Uint8Array.from" => self.map(first, call.argument(1)?, call)?,
            "Buffer.concat" => {
                let parts = self.elements(first).filter(|parts| !parts.is_empty())?;
                self.join(&parts, b"", call.hole)
            }
            "path.join" | "path.resolve" | "path.posix.join" | "os.path.join" | "pathlib.Path" | "pathlib.PurePath" => {
                self.join(&all(), b"/", call.hole)
            }
            "path.dirname" | "os.path.dirname" => self.folder_above(first)?,
            "url.fileURLToPath" | "url.pathToFileURL" if first.as_text().is_some() || first.is_own(OWN_FILE) => {
                first.clone()
            }
            "URL" | "url.URL" if call.argument(1).is_some_and(|base| base.is_own(OWN_FILE)) => {
                self.beside_own_file(first)
            }
            "JSON.parse" | "json.load" | "json.loads" => self.parsed_json(first)?,
            "getattr" | "Reflect.get" => self.index(first, call.argument(1)?),
            "dict" | "copy.copy" | "copy.deepcopy" | "structuredClone" if first.is_environment() => first.clone(),
            "Object.assign" => call.values().find(|value| value.is_environment())?.clone(),
            "util.promisify" | "Promise.resolve" | "Object.freeze" | "functools.partial" | "vars" => first.clone(),
            "String"
            | "str"
            | "compile"
            | "os.path.expanduser"
            | "os.path.expandvars"
            | "os.path.abspath"
            | "os.path.realpath"
            | "os.fspath"
            | "path.normalize"
            | "URL"
            | "url.URL"
            | "url.parse"
            | "Request"
            | "encodeURI"
            | "urllib.request.Request"
            | "urllib2.Request" => {
                let base = call.argument(1).filter(|base| path.ends_with("URL") && base.as_text().is_some());
                let text = self.join(&base.into_iter().chain([first]).cloned().collect::<Vec<_>>(), b"", call.hole);
                text.tainted(&self.taint_of_all(call.values()))
            }
            "Promise" => {
                let Shape::Function(executor) = first.shape else { return None };
                self.passed_to(self.scope(executor.module, executor.frame)?, executor.function, 0, 0)
            }
            _ => return None,
        })
    }

    fn buffer(&mut self, source: &Value, call: &Invocation) -> Option<Value> {
        match &source.shape {
            Shape::Text(text) => Some(Value::from(Text { is_buffer: true, ..text.clone() }).tainted(&source.taint)),
            Shape::Codes(_) | Shape::List(_) => Some(self.of_codes(source, true, call)),
            _ => None,
        }
    }

    pub(super) fn map(&mut self, sequence: &Value, function: &Value, call: &Invocation) -> Option<Value> {
        let Some(elements) = self.elements(sequence).filter(|elements| !elements.is_empty()) else {
            let any = self.any_element(sequence, call.hole);
            let result = self.bounded(|this| this.result(&call.of_callback(function, [any])));
            return Some(Value::unknown(call.hole, self.taint_of(&result).of_all()));
        };
        let mut results = Vec::with_capacity(elements.len());
        for (element, index) in elements.into_iter().zip(0..) {
            // A library function, such as `chr`, is given the element alone.
            let index = matches!(function.shape, Shape::Function(_)).then(|| Shape::Number(index).into());
            results.push(
                self.bounded(|this| this.result(&call.of_callback(function, [element].into_iter().chain(index)))),
            );
        }
        Some(Value::list(results).tainted(&sequence.taint.only(Marks::STORED)))
    }
}
