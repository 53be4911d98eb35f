//! The loop over a tar stream's entries, as node-tar runs it.

use std::{io::Read, mem};

use bytes::Bytes;

use super::{
    extended::Extended,
    header::{self, Block, Header, Kind},
};
use crate::{
    Error, OddityKind,
    oddity::Oddities,
    stream::{BLOCK, Stream, is_zero},
};

/// node-tar ignores a larger extended header.
const MAX_EXTENDED_BYTES: u64 = 1 << 20;

pub(super) struct Entry {
    pub path: String,
    pub link: Option<String>,
    pub mode: u32,
    pub contents: Bytes,
}

pub(super) struct Entries<'a, R> {
    stream: &'a mut Stream<R>,
    local: Extended,
    global: Extended,
    saw_entry: bool,
}

impl<'a, R: Read> Entries<'a, R> {
    pub fn new(stream: &'a mut Stream<R>) -> Self {
        Self { stream, local: Extended::default(), global: Extended::default(), saw_entry: false }
    }

    pub fn next_file(&mut self, oddities: &mut Oddities) -> Result<Option<Entry>, Error> {
        while let Some(header) = self.next_header(oddities)? {
            self.saw_entry = true;
            if matches!(header.kind, Kind::Pax | Kind::GlobalPax | Kind::LongName | Kind::LongLink) {
                self.read_extended(&header, oddities)?;
                continue;
            }
            let local = mem::take(&mut self.local);
            let path = local.path.unwrap_or(header.path);
            let contents = self.stream.body(&path, header.size)?;
            match header.kind {
                Kind::File => {
                    if header.size != header.declared_size {
                        let message = "a pax header overrides its size, which some tools ignore";
                        oddities.ambiguous(OddityKind::ExtendedHeader, Some(&path), message);
                    }
                    let link = self.global.link.clone().or(local.link);
                    return Ok(Some(Entry { path, link, mode: header.mode, contents }));
                }
                Kind::Folder if header.declared_size > 0 => {
                    let message = "this folder declares a size, and npm reads its body as further entries";
                    oddities.ambiguous(OddityKind::InvalidHeader, Some(&path), message);
                }
                Kind::Folder => {}
                Kind::Link => {
                    oddities.record(OddityKind::Link, Some(&path), "npm does not install links", header.size > 0)
                }
                _ => {
                    let message = "npm does not install an entry of this type";
                    oddities.record(OddityKind::DroppedEntry, Some(&path), message, header.size > 0);
                }
            }
        }
        if self.saw_entry { Ok(None) } else { Err(Error::Corrupt("it is not a tar archive, or has no entries".into())) }
    }

    /// The next valid header. An invalid one costs only its own block: its body is read as headers.
    fn next_header(&mut self, oddities: &mut Oddities) -> Result<Option<Header>, Error> {
        let (mut after_zero, mut after_invalid) = (false, false);
        loop {
            let offset = self.stream.position();
            let block = self.stream.block()?;
            if block.len() < BLOCK {
                let message = "the archive ends without its end marker";
                oddities.record(OddityKind::MissingEnd, None, message, !is_zero(&block));
                return Ok(None);
            }
            let reason = match header::decode(&block, &self.local, &self.global) {
                Block::Zero if mem::replace(&mut after_zero, true) => return Ok(None),
                Block::Zero => continue,
                Block::Unreadable => "one of its numbers is malformed",
                Block::Invalid(reason) => {
                    after_zero = false;
                    reason
                }
                Block::Header(header) => {
                    if after_zero {
                        let message = "it follows a zero block, where many tools stop reading but npm goes on";
                        oddities.ambiguous(OddityKind::ZeroBlock, Some(&header.path), message);
                    }
                    return Ok(Some(header));
                }
            };
            if !mem::replace(&mut after_invalid, true) {
                let message = format!("npm skips the header at byte {offset}, and reads on from there: {reason}");
                oddities.ambiguous(OddityKind::InvalidHeader, None, message);
            }
        }
    }

    fn read_extended(&mut self, header: &Header, oddities: &mut Oddities) -> Result<(), Error> {
        let mut odd = |message: &str| oddities.ambiguous(OddityKind::ExtendedHeader, None, message);
        // node-tar judges the header by the size in force, but reads it by its own.
        let judged_size = self.global.size.or(self.local.size).unwrap_or(header.size);
        if judged_size == 0 {
            if header.size > 0 {
                odd("npm reads the body of an extended header as entries");
            }
            return Ok(());
        }
        let body = self.stream.body(&header.path, header.size)?;
        if judged_size > MAX_EXTENDED_BYTES {
            odd("npm ignores an extended header of more than 1 MiB");
            return Ok(());
        }
        let earlier_path = self.local.path.clone();
        match header.kind {
            Kind::LongName => self.local.path = Some(header::text(&body)),
            Kind::LongLink => self.local.link = Some(header::text(&body)),
            kind => {
                let target = if kind == Kind::GlobalPax { &mut self.global } else { &mut self.local };
                if !target.merge_pax(&body)? {
                    odd("a pax header has a malformed record");
                }
            }
        }
        if self.global.path.take().is_some() {
            odd("npm ignores the path in a global pax header");
        }
        if earlier_path.is_some() && earlier_path != self.local.path {
            odd("two extended headers name one entry, and npm takes the later name");
        }
        Ok(())
    }
}
