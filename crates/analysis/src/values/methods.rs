//! What the methods of texts, lists and promises give.

use super::{
    classify::classify,
    evaluator::{BYTES_PER_STEP, Evaluator, MAX_ELEMENTS},
    invocation::Invocation,
    taint::Taint,
    text::Text,
    value::{Shape, Value},
};
use crate::{apis::names::OWN_FILE, decoders::Encoding};

impl Evaluator<'_> {
    /// `None` unless it is a method that is imitated.
    pub(super) fn method(&mut self, call: &Invocation) -> Option<Value> {
        let (receiver, first) = (call.receiver.as_ref()?, call.argument(0));
        let number = |index: usize, default: i64| call.argument(index).map_or(Some(default), Value::as_number);
        let encoding = || first.and_then(Value::constant_str).and_then(Encoding::named);
        let value = match (call.method(), &receiver.shape) {
            ("bind", Shape::Api(_) | Shape::Function(_))
                if !call.module.is_python() && receiver.as_api().is_none_or(|api| !api.path.ends_with("()")) =>
            {
                receiver.clone()
            }
            ("read" | "toString" | "decode", Shape::Module(id)) if self.package.is_json(*id) => receiver.clone(),
            ("with_name", _) if receiver.is_own(OWN_FILE) => self.beside_own_file(first?),
            ("copy", _) if receiver.is_environment() => receiver.clone(),
            ("get" | "pop" | "setdefault", _) if receiver.is_environment() => self.index(receiver, first?),
            ("get", Shape::Object(_) | Shape::Unknown(_)) if classify(call).is_none() => self.index(receiver, first?),
            ("then", _) => {
                self.bounded(|this| this.result(&call.of_callback(first.unwrap_or(receiver), [receiver.clone()])))
            }
            ("map" | "flatMap", _) => self.map(receiver, first?, call)?,
            ("decode", Shape::Text(_)) if encoding().is_some() => self.decode(encoding()?, Some(receiver), call),
            ("decode", _) if first.and_then(Value::constant).is_some_and(|text| text.is_buffer) => {
                Value::from(Text { is_buffer: false, ..first?.to_text() }).tainted(&first?.taint)
            }
            ("reverse", _) => self.reversed(receiver)?,
            ("join", Shape::Text(_)) if !call.module.is_python() => receiver.clone(),
            ("join", Shape::Text(separator)) if first?.constant().is_some() && separator.bytes.is_empty() => {
                first?.clone()
            }
            ("join", Shape::Text(separator)) => {
                let parts = self.elements(first?).filter(|parts| !parts.is_empty())?;
                self.join(&parts, &separator.bytes, call.hole).tainted(&self.taint_of(first?))
            }
            ("join", Shape::List(parts)) if !parts.is_empty() => {
                let separator = first.map_or_else(|| Text::new(","), Value::to_text);
                self.join(parts, &separator.bytes, call.hole).tainted(&self.taint_of(receiver))
            }
            ("concat" | "joinpath", Shape::Text(_)) => {
                let parts: Vec<_> = [receiver].into_iter().chain(call.values()).cloned().collect();
                self.join(&parts, if call.method() == "concat" { b"" } else { b"/" }, call.hole)
            }
            ("format", Shape::Text(_)) => {
                let values: Vec<_> = call.values().cloned().collect();
                self.fill(receiver, "{}", &values, call.hole).tainted(&self.operands(call))
            }
            ("slice" | "substring" | "subarray", _) => {
                self.slice(receiver, [number(0, 0), number(1, i64::MAX), Some(1)], call.hole)
            }
            ("substr", _) => {
                let end = number(0, 0)
                    .zip(number(1, i64::from(i32::MAX)))
                    .map(|(start, length)| start.saturating_add(length));
                self.slice(receiver, [number(0, 0), end, Some(1)], call.hole)
            }
            (_, Shape::Text(text)) => {
                self.text_method(text, call)?.tainted(&Taint { hidden: None, ..receiver.taint.clone() })
            }
            _ => return None,
        };
        Some(value)
    }

    fn text_method(&mut self, text: &Text, call: &Invocation) -> Option<Value> {
        let argument = |index: usize| call.argument(index).and_then(Value::constant_str);
        let readable = || text.readable().filter(|_| !text.has_holes);
        if !self.spend(text.bytes.len() / BYTES_PER_STEP) {
            return None;
        }
        Some(match call.method() {
            "toString" if argument(0).and_then(Encoding::named).is_some() => return None,
            "toString" | "decode" | "read" | "readline" | "resolve" | "absolute" | "expanduser" | "as_posix" => {
                Text { is_buffer: false, ..text.clone() }.into()
            }
            "encode" => Text { is_buffer: true, ..text.clone() }.into(),
            "trim" | "strip" => text.changed_to(text.bytes.slice_ref(text.bytes.trim_ascii())).into(),
            "toLowerCase" | "lower" => text.changed_to(text.bytes.to_ascii_lowercase()).into(),
            "charAt" => self.index(&text.clone().into(), call.argument(0)?),
            "charCodeAt" | "codePointAt" if !text.has_holes => {
                let index = call.argument(0).map_or(Some(0), Value::as_number)?;
                Shape::Number((*text.bytes.get(usize::try_from(index).ok()?)?).into()).into()
            }
            "replace" | "replaceAll" => {
                let (old, new) =
                    (argument(0).filter(|old| !old.is_empty())?, argument(1).filter(|new| new.len() <= 8)?);
                let is_all = call.method() == "replaceAll" || call.module.is_python();
                text.changed_to(readable()?.replacen(old, new, if is_all { usize::MAX } else { 1 })).into()
            }
            "split" => match if call.arguments.is_empty() { " " } else { argument(0)? } {
                // The letters of a long text are only ever reversed and joined again, which the text itself can be.
                "" if text.bytes.len() > MAX_ELEMENTS => Value::from(text.clone()),
                "" => Value::list(self.elements(&Text { is_buffer: false, ..text.clone() }.into())?),
                separator => {
                    let parts: Vec<_> = readable()?.split(separator).take(MAX_ELEMENTS + 1).collect();
                    (parts.len() <= MAX_ELEMENTS && self.spend(parts.len() / 4)).then_some(())?;
                    Value::list(
                        parts
                            .iter()
                            .map(|part| text.changed_to(text.bytes.slice_ref(part.as_bytes())).into())
                            .collect(),
                    )
                }
            },
            _ => return None,
        })
    }
}
