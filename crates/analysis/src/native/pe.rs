//! Reads the import table and the delay-load table of a Windows executable or library.

use object::{
    FileKind, LittleEndian, pe,
    read::pe::{ImageNtHeaders, ImageThunkData, ImportThunkList, SectionTable},
};

use super::imports::{Imports, Result};

/// Windows loads no more, and each look-up of an address goes through them.
const MAX_SECTIONS: usize = 96;

/// Linkers import the oldest socket functions by these fixed numbers, from one.
const WINSOCK_ORDINALS: &str = "accept bind closesocket connect getpeername getsockname getsockopt htonl htons \
    ioctlsocket inet_addr inet_ntoa listen ntohl ntohs recv recvfrom select send sendto setsockopt shutdown socket";

pub(super) fn read(bytes: &[u8], imports: &mut Imports) -> Result {
    match FileKind::parse(bytes)? {
        FileKind::Pe32 => read_as::<pe::ImageNtHeaders32>(bytes, imports),
        _ => read_as::<pe::ImageNtHeaders64>(bytes, imports),
    }
}

fn read_as<Pe: ImageNtHeaders>(bytes: &[u8], imports: &mut Imports) -> Result {
    let mut offset = pe::ImageDosHeader::parse(bytes)?.nt_headers_offset().into();
    let (headers, directories) = Pe::parse(bytes, &mut offset)?;
    let image = Image { bytes, sections: headers.sections(bytes, offset)? };
    if image.sections.len() > MAX_SECTIONS {
        return Err("it has too many sections".into());
    }
    if directories.get(pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR).is_some() {
        return Err("it is a .NET assembly".into());
    }
    if let Some(table) = directories.import_table(bytes, &image.sections)? {
        let mut descriptors = table.descriptors()?;
        while let Some(descriptor) = descriptors.next()? {
            let thunks = match descriptor.original_first_thunk.get(LittleEndian) {
                0 => descriptor.first_thunk.get(LittleEndian),
                original => original,
            };
            image.read_library::<Pe>(descriptor.name.get(LittleEndian), table.thunks(thunks)?, imports)?;
        }
    }
    if let Some(table) = directories.delay_load_import_table(bytes, &image.sections)? {
        let mut descriptors = table.descriptors()?;
        while let Some(descriptor) = descriptors.next()? {
            let thunks = table.thunks(descriptor.import_name_table_rva.get(LittleEndian))?;
            image.read_library::<Pe>(descriptor.dll_name_rva.get(LittleEndian), thunks, imports)?;
        }
    }
    Ok(())
}

struct Image<'a> {
    bytes: &'a [u8],
    sections: SectionTable<'a>,
}

impl Image<'_> {
    fn read_library<Pe: ImageNtHeaders>(
        &self,
        name: u32,
        mut thunks: ImportThunkList,
        imports: &mut Imports,
    ) -> Result {
        let library = self.name_at(name)?;
        imports.library(library)?;
        let is_winsock = [&b"ws2_32.dll"[..], b"wsock32.dll"].iter().any(|name| library.eq_ignore_ascii_case(name));
        while let Some(thunk) = thunks.next::<Pe>()? {
            if thunk.is_ordinal() {
                let index = usize::from(thunk.ordinal()).checked_sub(1).filter(|_| is_winsock);
                let name = index.and_then(|index| WINSOCK_ORDINALS.split(' ').nth(index));
                imports.symbol(name.unwrap_or("#").as_bytes())?;
            } else {
                // A hint of two bytes comes first.
                imports.symbol(self.name_at(thunk.address().saturating_add(2))?)?;
            }
        }
        Ok(())
    }

    /// A name may be in another section than its table.
    fn name_at(&self, address: u32) -> Result<&[u8]> {
        let rest = self.sections.pe_data_at(self.bytes, address).ok_or("an import's name is outside the file")?;
        Ok(&rest[..memchr::memchr(0, rest).unwrap_or(rest.len())])
    }
}
