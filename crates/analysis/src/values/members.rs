//! Looks up members and elements.

use std::rc::Rc;

use shipdiff_syntax::flow::{Item, Key, Role};

use super::{
    evaluator::{Evaluator, Scope},
    taint::{Marks, Taint},
    text::{Hole, Text},
    value::{Holder, Object, Shape, Value, element_at, holders},
};
use crate::apis::names::{Api, canonical};

/// How many assignments to one member are looked at.
const MAX_FIELDS: usize = 8;
/// No API that matters has a longer name.
const MAX_API_BYTES: usize = 200;

impl<'p> Evaluator<'p> {
    pub fn member(&mut self, object: &Value, name: &[u8]) -> Value {
        self.find_member(object, name).unwrap_or_else(|| {
            let taint = match name {
                b"length" | b"size" | b"status" | b"statusCode" | b"status_code" | b"ok" => Taint::default(),
                _ => passed_on(object, name).further(1),
            };
            Value::unknown(Hole::of((object.hole(), name)), taint)
        })
    }

    pub(crate) fn find_member(&mut self, object: &Value, name: &[u8]) -> Option<Value> {
        if object.is_unknown() && name != b"constructor" {
            return None;
        }
        self.bounded(|this| {
            let stored = holders(object).find_map(|holder| this.field(holder, name));
            match (stored, this.own_member(object, name)) {
                (Some(stored), Some(own)) => Some(stored.or(own)),
                (None, None) => holders(object).find_map(|holder| this.inherited(holder, name)),
                (stored, own) => stored.or(own),
            }
        })
    }

    fn field(&mut self, holder: &Holder, name: &[u8]) -> Option<Value> {
        let scope = self.scope(holder.module, holder.frame)?;
        let fields = scope.flow.fields_named(holder.variable, Some(name)).iter().rev().take(MAX_FIELDS);
        fields.map(|field| self.remembered(scope, field.item.value)).reduce(Value::or)
    }

    /// A member of a base class, or of a module that is exported whole.
    fn inherited(&mut self, holder: &Holder, name: &[u8]) -> Option<Value> {
        let (scope, key) = (self.scope(holder.module, holder.frame)?, (holder.module, holder.variable));
        let unnamed = scope.flow.fields_named(holder.variable, None);
        if unnamed.is_empty() || !self.spend(unnamed.len() / 16) || !self.searching.insert(key) {
            return None;
        }
        let found = unnamed.iter().find_map(|field| self.spread_member(scope, field.item, name));
        self.searching.remove(&key);
        found
    }

    fn spread_member(&mut self, scope: Scope<'p>, item: Item, name: &[u8]) -> Option<Value> {
        if item.key != Key::Spread {
            return None;
        }
        let source = self.remembered(scope, item.value);
        self.find_member(&source, name)
    }

    fn own_member(&mut self, object: &Value, name: &[u8]) -> Option<Value> {
        let member = match (&object.shape, name) {
            (Shape::Api(_), _) if object.is_environment() => return None,
            (Shape::Api(api), b"name" | b"path") if api.file.is_some() => {
                Text { has_holes: true, ..Text::new(api.file.clone()?) }.into()
            }
            (Shape::Api(api), _) => api_member(api, name)?,
            (Shape::Object(literal), _) => self.property(literal, name)?,
            (Shape::Module(module), _) => {
                let exports = self.exports(*module);
                let submodule = || self.package.submodule(*module, str::from_utf8(name).ok()?);
                let submodule = submodule().map(|module| Value::from(Shape::Module(module)));
                match self.find_member(&exports, name) {
                    Some(member) if !member.is_unknown() || submodule.is_none() => member,
                    None if name == b"default" => exports,
                    _ => submodule.unwrap_or_else(|| self.member(&exports, name)),
                }
            }
            (Shape::Text(_), b"parent") => self.folder_above(object)?,
            (Shape::Text(_), b"href" | b"pathname") => object.clone(),
            (Shape::Text(text), b"length") if !text.has_holes => {
                return Some(Shape::Number(text.bytes.len() as i64).into());
            }
            (Shape::Codes(codes), b"length") => return Some(Shape::Number(codes.len() as i64).into()),
            (Shape::List(items), b"length") => return Some(Shape::Number(items.len() as i64).into()),
            (Shape::Function(_), b"prototype" | b"default") => object.clone(),
            // A class stands for its instances too.
            (Shape::Function(closure), b"constructor")
                if self.package.flow(closure.module)?.function(closure.function).role == Role::Constructor =>
            {
                object.clone()
            }
            (Shape::Function(_), b"constructor") => Value::api("Function", false),
            (Shape::Text(_) | Shape::List(_) | Shape::Unknown(_), b"constructor") => Value::api("constructor", false),
            _ => return None,
        };
        Some(member.tainted(&passed_on(object, name)))
    }

    fn property(&mut self, object: &Object, name: &[u8]) -> Option<Value> {
        let scope = self.scope(object.module, object.frame)?;
        if let Some(item) = scope.flow.property(object.items, name) {
            return Some(self.remembered(scope, item.value));
        }
        for spread in scope.flow.spreads(object.items).rev() {
            if !self.spend(1) {
                return None;
            }
            if let Some(member) = self.spread_member(scope, *spread, name) {
                return Some(member);
            }
        }
        None
    }

    pub(super) fn index(&mut self, object: &Value, key: &Value) -> Value {
        let found = match (&key.shape, &object.shape) {
            (Shape::Text(name), _) if !name.has_holes => {
                let member = self.member(object, &name.bytes);
                // A name that is hidden hides the function that it picks, and not what a table has under it.
                return if member.as_text().is_some() { member } else { member.tainted(&hidden_name(key)) };
            }
            (_, Shape::Module(module)) => {
                let exports = self.exports(*module);
                return if matches!(exports.shape, Shape::Module(_)) {
                    Value::default()
                } else {
                    self.index(&exports, key)
                };
            }
            (Shape::Number(index), shape) => {
                let element = usize::try_from(*index).ok().and_then(|index| element_at(shape, index));
                element.map(|element| element.tainted(&object.taint.only(Marks::STORED)))
            }
            _ => None,
        };
        found.unwrap_or_else(|| {
            let mut taint = key.taint.clone().without(Marks::PAYLOAD | Marks::STORED | Marks::SECRET_FILE);
            taint.hidden = None;
            if object.is_environment() {
                return Value::unknown(Hole::of((object.hole(), key.hole())), taint);
            }
            taint.marks -= Marks::ENVIRONMENT | Marks::VARIABLE;
            self.any_element(object, Hole::of((object.hole(), key.hole()))).tainted(&taint)
        })
    }
}

/// One variable of the environment is not the whole, and a setting such as `registry` is not the secret of its file.
fn passed_on(object: &Value, member: &[u8]) -> Taint {
    let is_setting = || {
        let name = String::from_utf8_lossy(&member[..member.len().min(MAX_API_BYTES)]).to_ascii_lowercase();
        ["registry", "url", "host", "port", "proxy", "region", "endpoint"].iter().any(|word| name.ends_with(word))
    };
    let is_lost = object.taint.marks.contains(Marks::SECRET_FILE) && (object.is_environment() || is_setting());
    object.taint.clone().without(if is_lost { Marks::SECRET } else { Marks::ENVIRONMENT })
}

fn hidden_name(key: &Value) -> Taint {
    Taint { hidden: key.taint.hidden.clone(), ..Taint::default() }
}

fn api_member(api: &Rc<Api>, name: &[u8]) -> Option<Value> {
    let name = str::from_utf8(name).ok().filter(|name| api.path.len() + name.len() < MAX_API_BYTES)?;
    if name == "default" || (name == "promises" && api.is_imported) || name == "__dict__" {
        return Some(Shape::Api(api.clone()).into());
    }
    let mut path = [&api.path, ".", name].concat();
    if canonical(&path) != path {
        path = canonical(&path).to_owned();
    }
    let is_imported = api.is_imported && path.contains('.');
    let marks = match name {
        "O_WRONLY" | "O_RDWR" | "O_CREAT" | "O_APPEND" | "O_TRUNC" => Marks::WRITE_FLAG,
        _ if name.starts_with("O_") => Marks::READ_FLAG,
        _ => Marks::empty(),
    };
    Some(Value::from(Shape::Api(Rc::new(Api { path, is_imported, file: api.file.clone() }))).tainted(&Taint::of(marks)))
}
