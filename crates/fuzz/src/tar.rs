use shipdiff_archive::{ByteSize, Ecosystem, Limits};
use tar::Header;

const BLOCK: usize = 512;
const LIMITS: Limits = Limits { packed: ByteSize(1 << 20), unpacked: ByteSize(1 << 20), files: 100 };

/// Whatever either installer's rules accept is a tree: no path is there twice, and none leaves the root.
pub(crate) fn read(input: &[u8]) {
    let archive = with_checksums(input);
    for ecosystem in Ecosystem::ALL {
        let Ok(snapshot) = shipdiff_archive::read(ecosystem, "a-1.tar", &archive, LIMITS) else { continue };
        assert!(snapshot.files().is_sorted_by(|a, b| a.path < b.path));
        assert!(snapshot.size() <= LIMITS.unpacked.0);
        for file in snapshot.files() {
            assert!(file.path.split('/').all(|name| !matches!(name, "" | "." | "..")), "{:?}", file.path);
            assert!(file.path.match_indices('/').all(|(end, _)| snapshot.file(&file.path[..end]).is_none()));
        }
    }
}

/// A fuzzer would hardly ever guess a header's checksum, so a `#` in its place asks for the right one.
fn with_checksums(input: &[u8]) -> Vec<u8> {
    let mut archive = input.to_vec();
    for block in archive.as_chunks_mut::<BLOCK>().0.iter_mut().filter(|it| it[148] == b'#') {
        let mut header = Header::from_byte_slice(block).clone();
        header.set_cksum();
        *block = *header.as_bytes();
    }
    archive
}
