//! Reads an ELF file by its program headers, as the loader does. Its sections can be stripped or forged.

use object::{
    Endianness, FileKind, StringTable, elf,
    read::elf::{Dyn, FileHeader, ProgramHeader, Sym},
};

use super::imports::{Imports, Result};

/// Nothing states the symbol table's length, so it is read up to the next of these.
const NEIGHBOURS: [i64; 9] = [
    elf::DT_STRTAB,
    elf::DT_HASH,
    elf::DT_GNU_HASH,
    elf::DT_VERSYM,
    elf::DT_VERDEF,
    elf::DT_VERNEED,
    elf::DT_RELA,
    elf::DT_REL,
    elf::DT_JMPREL,
];

pub(super) fn read(bytes: &[u8], imports: &mut Imports) -> Result {
    match FileKind::parse(bytes)? {
        FileKind::Elf32 => read_as::<elf::FileHeader32<Endianness>>(bytes, imports),
        _ => read_as::<elf::FileHeader64<Endianness>>(bytes, imports),
    }
}

fn read_as<Elf: FileHeader<Endian = Endianness>>(bytes: &[u8], imports: &mut Imports) -> Result {
    let header = Elf::parse(bytes)?;
    let endian = header.endian()?;
    let segments = header.program_headers(endian, bytes)?;
    if segments.is_empty() {
        return Err("it has no segments".into());
    }
    let dynamic = segments.iter().rfind(|segment| segment.p_type(endian) == elf::PT_DYNAMIC);
    let Some(dynamic) = dynamic else { return Ok(()) };
    let loaded_at = |address: Option<u64>| {
        let mut loaded = segments.iter().rev().filter(|segment| segment.p_type(endian) == elf::PT_LOAD);
        let found = loaded.find_map(|segment| {
            let offset = usize::try_from(address?.checked_sub(segment.p_vaddr(endian).into())?).ok()?;
            segment.data(endian, bytes).ok()?.get(offset..).filter(|rest| !rest.is_empty())
        });
        found.ok_or("a dynamic table is outside the file")
    };
    let entries = whole_entries::<Elf::Dyn>(loaded_at(Some(dynamic.p_vaddr(endian).into()))?);
    let length = entries.iter().take_while(|entry| entry.d_tag(endian).into() != elf::DT_NULL).count();
    let values = |tag: i64| {
        let tagged = entries[..length].iter().filter(move |entry| entry.d_tag(endian).into() == tag);
        tagged.map(move |entry| -> u64 { entry.d_val(endian).into() })
    };
    let Some(start) = values(elf::DT_SYMTAB).next_back() else { return Ok(()) };
    let strings = loaded_at(values(elf::DT_STRTAB).next_back())?;
    // A name without an end would cost a search of the whole rest, for each symbol.
    let end = memchr::memrchr(0, strings).map_or(0, |last| last + 1);
    let strings = StringTable::new(strings, 0, end as u64);
    for offset in [elf::DT_NEEDED, elf::DT_AUXILIARY, elf::DT_FILTER].into_iter().flat_map(values) {
        let name = u32::try_from(offset).ok().and_then(|offset| strings.get(offset).ok());
        imports.library(name.ok_or("a library's name is outside the file")?)?;
    }
    let table = loaded_at(Some(start))?;
    let next = NEIGHBOURS.into_iter().flat_map(values).filter(|address| *address > start).min();
    let size = next.map_or(u64::MAX, |next| next - start).min(table.len() as u64) as usize;
    for symbol in whole_entries::<Elf::Sym>(&table[..size]).iter().filter(|symbol| symbol.is_undefined(endian)) {
        imports.symbol(symbol.name(endian, strings).unwrap_or_default())?;
    }
    Ok(())
}

fn whole_entries<T: object::Pod>(bytes: &[u8]) -> &[T] {
    object::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(entries, _)| entries)
}
