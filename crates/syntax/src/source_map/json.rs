//! JSON read lazily, and without losing a repeated key.

use std::fmt;

use bytes::Bytes;
use foldhash::HashSet;
use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, Visitor},
};
use serde_json::value::RawValue;

/// An object's fields in order, with their values unparsed.
pub(super) struct Object<'a>(pub Vec<(String, &'a RawValue)>);

impl<'a> Object<'a> {
    pub fn take(&mut self, key: &str) -> Option<&'a RawValue> {
        self.0.iter().position(|(name, _)| name == key).map(|index| self.0.remove(index).1)
    }

    pub fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| *value)
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields;

        impl<'de> Visitor<'de> for Fields {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object<'de>, A::Error> {
                let (mut fields, mut seen) = (Vec::new(), HashSet::default());
                while let Some((key, value)) = map.next_entry::<String, _>()? {
                    if !seen.insert(key.clone()) {
                        return Err(A::Error::custom("a field is given twice"));
                    }
                    fields.push((key, value));
                }
                Ok(Object(fields))
            }
        }
        deserializer.deserialize_map(Fields)
    }
}

pub(super) fn is_string(value: &RawValue) -> bool {
    value.get().starts_with('"')
}

/// A string's bytes. Unlike a `String`, they can hold a lone surrogate, which real sources do.
pub(super) fn string_bytes(value: &RawValue) -> Option<Bytes> {
    is_string(value).then(|| serde_json::from_str(value.get()).ok()).flatten()
}

pub(super) fn string(value: &RawValue) -> Option<String> {
    string_bytes(value).map(|it| shipdiff_archive::escape_invalid(&it))
}
