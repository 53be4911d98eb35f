use std::io::{self, Write};

use flate2::{Compression, write::ZlibEncoder};
use sha1::{Digest, Sha1};
use shipdiff_archive::File;

use crate::Change;

const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const LINE_BYTES: usize = 52;

/// Writes the new contents as a `GIT binary patch`. The optional reverse block is left out.
pub(super) fn write(change: Change, out: &mut Vec<u8>) -> io::Result<()> {
    let new = change.contents().1;
    writeln!(out, "index {}..{}", blob_id(change.old()), blob_id(change.new()))?;
    writeln!(out, "GIT binary patch\nliteral {}", new.len())?;
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(new)?;
    for line in encoder.finish()?.chunks(LINE_BYTES) {
        let length = line.len() as u8;
        out.push(if length <= 26 { b'A' + length - 1 } else { b'a' + length - 27 });
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let value = u32::from_be_bytes(padded);
            out.extend([4, 3, 2, 1, 0].map(|power| DIGITS[(value / 85_u32.pow(power) % 85) as usize]));
        }
        out.push(b'\n');
    }
    writeln!(out)
}

fn blob_id(file: Option<&File>) -> String {
    let Some(File { contents, .. }) = file else { return "0".repeat(40) };
    hex::encode(Sha1::new().chain_update(format!("blob {}\0", contents.len())).chain_update(contents).finalize())
}
