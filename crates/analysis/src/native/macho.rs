//! Reads the load commands and the undefined symbols of a Mach-O file, or of each slice of a universal one.

use object::{
    Endianness, FileKind, macho,
    read::macho::{FatArch, MachHeader, MachOFatFile, Nlist},
};

use super::imports::{Imports, Result};

pub(super) fn read_universal(bytes: &[u8], imports: &mut Imports) -> Result {
    match FileKind::parse(bytes)? {
        FileKind::MachOFat64 => read_slices::<macho::FatArch64>(bytes, imports),
        _ => read_slices::<macho::FatArch32>(bytes, imports),
    }
}

fn read_slices<Fat: FatArch>(bytes: &[u8], imports: &mut Imports) -> Result {
    MachOFatFile::<Fat>::parse(bytes)?.arches().iter().try_for_each(|slice| read(slice.data(bytes)?, imports))
}

pub(super) fn read(bytes: &[u8], imports: &mut Imports) -> Result {
    match FileKind::parse(bytes)? {
        FileKind::MachO32 => read_as::<macho::MachHeader32<Endianness>>(bytes, imports),
        _ => read_as::<macho::MachHeader64<Endianness>>(bytes, imports),
    }
}

fn read_as<Mach: MachHeader<Endian = Endianness>>(bytes: &[u8], imports: &mut Imports) -> Result {
    let header = Mach::parse(bytes, 0)?;
    let endian = header.endian()?;
    let mut commands = header.load_commands(endian, bytes, 0)?;
    while let Some(command) = commands.next()? {
        imports.step(&[])?;
        if let Some(library) = command.dylib()? {
            imports.library(command.string(endian, library.dylib.name)?)?;
        }
        let Some(table) = command.symtab()? else { continue };
        let table = table.symbols::<Mach, _>(endian, bytes)?;
        for symbol in table.iter() {
            if symbol.is_undefined() {
                let name = symbol.name(endian, table.strings())?;
                imports.symbol(name.strip_prefix(b"_").unwrap_or(name))?;
            } else {
                imports.step(&[])?;
            }
        }
    }
    Ok(())
}
