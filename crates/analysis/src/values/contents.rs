//! Looks into lists and objects, for what they carry as a whole.

use shipdiff_syntax::flow::{Item, Key};

use super::{
    evaluator::{Container, Evaluator, Scope},
    taint::{Marks, Taint},
    text::{Hole, Text},
    value::{FrameId, Shape, Value, holders},
};

/// How deeply, and in how many items of each container, constant texts are looked for.
const MAX_TEXT_DEPTH: usize = 3;
const MAX_TEXT_ITEMS: usize = 32;

impl<'p> Evaluator<'p> {
    /// The taint of a value and of all that it holds.
    pub fn taint_of(&mut self, value: &Value) -> Taint {
        let mut taint = self.taint_of_elements(value);
        for holder in holders(value).filter(|_| !matches!(value.shape, Shape::Function(_) | Shape::Api(_))) {
            let Some(scope) = self.scope(holder.module, holder.frame) else { continue };
            let fields = scope.flow.fields(holder.variable).iter().map(|field| field.item);
            taint.add(&self.taint_of_items(Container::Fields(holder.module, holder.variable), scope, fields));
        }
        taint
    }

    /// As [`Self::taint_of`] without the named fields, of which an instance has many that no one method uses.
    pub(super) fn taint_of_elements(&mut self, value: &Value) -> Taint {
        let mut taint = value.taint.clone();
        match &value.shape {
            _ if value.is_environment() => taint.marks |= Marks::ENVIRONMENT,
            Shape::List(items) if self.spend(items.len() / 16) => {
                let is_plain =
                    |item: &&Value| matches!(item.shape, Shape::Text(_) | Shape::Number(_)) || item.is_unknown();
                for item in items.iter().filter(|item| !is_plain(item)) {
                    taint.add(&self.bounded(|this| this.taint_of(item)));
                }
            }
            Shape::Object(object) => {
                if let Some(scope) = self.scope(object.module, object.frame) {
                    let items = scope.flow.items(object.items).iter().copied();
                    taint.add(&self.taint_of_items(Container::Object(object.module, object.node), scope, items));
                }
            }
            _ => {}
        }
        for holder in holders(value).filter(|_| !matches!(value.shape, Shape::Function(_) | Shape::Api(_))) {
            let Some(scope) = self.scope(holder.module, holder.frame) else { continue };
            let unnamed = scope.flow.fields_named(holder.variable, None).iter().map(|field| field.item);
            let elements = unnamed.filter(|item| item.key == Key::None);
            taint.add(&self.taint_of_items(Container::Elements(holder.module, holder.variable), scope, elements));
        }
        taint
    }

    fn taint_of_items(&mut self, container: Container, scope: Scope<'p>, items: impl Iterator<Item = Item>) -> Taint {
        let mut items = items.peekable();
        if items.peek().is_none() {
            return Taint::default();
        }
        let key: (Container, FrameId) = (container, scope.frame);
        if let Some(taint) = self.known_contents.get(&key) {
            return taint.clone();
        }
        // An object can hold itself.
        self.known_contents.insert(key, Taint::default());
        let mut taint = Taint::default();
        for item in items {
            let value = self.value(scope, item.value);
            let inner = self.bounded(|this| this.taint_of(&value));
            taint.add(&if matches!(container, Container::Elements(..)) { inner.of_all() } else { inner });
        }
        if self.following.is_spent() {
            self.known_contents.remove(&key);
        } else {
            self.known_contents.insert(key, taint.clone());
        }
        taint
    }

    /// Something that is made from all of `parts`.
    pub fn mix<'v>(&mut self, parts: impl IntoIterator<Item = &'v Value>, hole: Hole) -> Value {
        let mut has_other = false;
        let is_flag = |part: &Value| part.taint.marks.contains(Marks::READ_FLAG) || part.as_number() == Some(0);
        let mut taint = self.taint_of_all(parts.into_iter().inspect(|part| has_other |= !is_flag(part)));
        // `O_RDONLY` is zero, so it says nothing of the bits that it is mixed with.
        if has_other {
            taint.marks -= Marks::READ_FLAG;
        }
        Value::unknown(hole, taint)
    }

    pub fn taint_of_all<'v>(&mut self, parts: impl IntoIterator<Item = &'v Value>) -> Taint {
        let mut taint = Taint::default();
        parts.into_iter().for_each(|part| taint.add(&self.taint_of(part)));
        taint
    }

    /// Calls `visit` for the value and for the first few things in it, each with its key.
    fn visit(&mut self, value: &Value, key: &[u8], depth: usize, visit: &mut dyn FnMut(&[u8], &Value)) {
        visit(key, value);
        match &value.shape {
            _ if depth == MAX_TEXT_DEPTH || !self.spend(1) => {}
            Shape::List(items) => {
                items.iter().take(MAX_TEXT_ITEMS).for_each(|item| self.visit(item, key, depth + 1, visit))
            }
            Shape::Object(object) => {
                let Some(scope) = self.scope(object.module, object.frame) else { return };
                for item in scope.flow.items(object.items).iter().take(MAX_TEXT_ITEMS) {
                    let inner = self.value(scope, item.value);
                    self.visit(&inner, scope.flow.key_name(item.key).unwrap_or(key), depth + 1, visit);
                }
            }
            _ => {}
        }
    }

    pub fn texts_of(&mut self, value: &Value) -> Vec<Text> {
        let mut texts = Vec::new();
        self.visit(value, b"", 0, &mut |_, inner| texts.extend(inner.as_text().cloned()));
        texts
    }

    /// Whether the whole environment itself is in it. With `as_option`, one that is given as `env` counts too.
    pub fn holds_environment(&mut self, value: &Value, as_option: bool) -> bool {
        let mut is_found = false;
        if self.taint_of(value).marks.contains(Marks::ENVIRONMENT) {
            self.visit(value, b"", 0, &mut |key, inner| {
                is_found |= inner.is_environment() && (as_option || key != b"env")
            });
        }
        is_found
    }
}
