//! Reads the import section of a WebAssembly module.

use wasmparser::{Encoding, Parser, Payload, TypeRef};

use super::{
    imports::{Imports, Result},
    symbols,
};

pub(super) fn read(bytes: &[u8], imports: &mut Imports) -> Result {
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { encoding: Encoding::Component, .. } => return Err("it is a component".into()),
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    let import = import?;
                    imports.step(import.name.as_bytes())?;
                    let is_data = matches!(import.ty, TypeRef::Memory(_) | TypeRef::Table(_));
                    if let Some((effect, name)) = symbols::classify_wasm(import.name).filter(|_| !is_data) {
                        imports.add(effect, name);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}
