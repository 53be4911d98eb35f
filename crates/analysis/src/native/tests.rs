use std::collections::BTreeSet;

use proptest::prelude::*;

use super::{
    addresses,
    binary::{Binary, Opacity},
    format::format_of,
    names::stable_name,
};

/// Bytes that are written at fixed offsets.
struct Image(Vec<u8>);

impl Image {
    fn put(&mut self, at: usize, bytes: &[u8]) -> &mut Self {
        self.0[at..at + bytes.len()].copy_from_slice(bytes);
        self
    }

    fn words(&mut self, at: usize, words: &[u32]) -> &mut Self {
        self.put(at, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }
}

/// It has no sections.
fn elf() -> Vec<u8> {
    let mut image = Image(vec![0; 512]);
    image.put(0, b"\x7fELF\x01\x01\x01").words(28, &[52]).put(42, &[32, 0, 2]);
    image.words(52, &[1, 0, 0, 0, 512, 512, 0, 0, 2, 128, 128, 0, 40, 40]);
    image.words(128, &[1, 16, 1, 38, 6, 192, 5, 256]).words(208, &[1]).words(224, &[9, 0, 0, 1 << 16]);
    image.put(256, b"\0connect\0system\0libz-1a2b3c4d.so.1.30\0libc.so.6\0");
    image.0
}

fn macho() -> Vec<u8> {
    let mut image = Image(vec![0; 256]);
    image.words(0, &[0xfeed_face, 7, 3, 6, 2, 72, 0]).words(28, &[2, 24, 128, 1, 160, 32]);
    image.words(52, &[12, 48, 24]).put(76, b"/lib/libcurl.4.dylib").words(128, &[1, 1]).put(161, b"_system$UNIX2003");
    image.0
}

fn universal() -> Vec<u8> {
    let header = [0xcafe_babe_u32, 1, 7, 3, 32, 256, 0, 0];
    header.into_iter().flat_map(u32::to_be_bytes).chain(macho()).collect()
}

/// It imports one function by number, and delays another.
fn pe() -> Vec<u8> {
    let mut image = Image(vec![0; 1024]);
    image.put(0, b"MZ").words(60, &[64]).put(64, b"PE\0\0\x4c\x01\x01").put(84, &[224]).put(88, &[0x0b, 0x01]);
    image.words(180, &[16, 0, 0, 512, 40]).words(288, &[576, 64]).words(320, &[512, 512, 512, 512]);
    image.words(512, &[700, 0, 0, 800, 700]).words(700, &[0x8000_0004]).put(800, b"WS2_32.dll");
    image.words(576, &[1, 820, 0, 0, 720]).words(720, &[840]).put(820, b"KERNEL32.dll").put(842, b"CreateProcessW");
    image.0
}

fn wasm() -> Vec<u8> {
    b"\0asm\x01\0\0\0\x02\x16\x01\x01a\x10__wbg_fetch_12ab\0\0".to_vec()
}

fn read(bytes: &[u8]) -> Option<Binary> {
    format_of(bytes).map(|format| Binary::read(format, bytes))
}

fn sites(bytes: &[u8]) -> String {
    let binary = read(bytes).unwrap();
    assert_eq!(binary.opacity, None);
    binary.sites.iter().map(|site| format!("{} {}", site.effect, site.name)).collect::<Vec<_>>().join(", ")
}

#[test]
fn every_format_gives_its_imports() {
    assert_eq!(sites(&elf()), "network connect, native-load libz");
    assert_eq!(sites(&macho()), "process system, network libcurl");
    assert_eq!(sites(&universal()), sites(&macho()));
    assert_eq!(sites(&pe()), "process CreateProcess, network connect, network ws2_32");
    assert_eq!(sites(&wasm()), "network fetch");
}

#[test]
fn a_binary_without_imports_is_opaque() {
    let mut image = Image(elf());
    image.put(44, &[1]);
    assert_eq!(read(&image.0).unwrap().opacity, Some(Opacity::Static));
}

#[test]
fn hosts_are_cut_from_their_neighbours() {
    let text = b"seehttps://a.example.cominvalid digit https://doc.rust-lang.org/std http://gnu.org.example.net/ \
        http://127.0.0.1:80 tcp://192.0.2.1failed \x00203.0.113.77\0 \x001.2.11.0\0 1.3.6.1.4.1 198.51.100.9:4444";
    let mut found = BTreeSet::new();
    assert!(addresses::collect(text, &mut found).is_ok());
    let names: Vec<_> = found.iter().map(|site| site.name.as_str()).collect();
    assert_eq!(names, ["192.0.2.1", "198.51.100.9", "203.0.113.77", "a.example.com", "gnu.org.example.net"]);
}

#[test]
fn a_name_keeps_its_platform_and_loses_its_version() {
    for (old, new) in [
        ("a.libs/libz-1a2b3c4d.so.1.2", "a.libs/libz-99ffee00.so.1.3.1"),
        ("a/b.cp311-win_amd64.pyd", "a/b.cp313t-win_amd64.pyd"),
        ("a/b.cpython-311-x86_64-linux-gnu.so", "a/b.abi3.so"),
        ("3204bda914b7f2c6f497__mypyc.so", "ada92cb5d92a588d1b93__mypyc.so"),
        ("prebuilds/node.abi115.node", "prebuilds/node.abi127.node"),
        ("a-1.0.data/scripts/a", "a-1.1rc1.data/scripts/a"),
    ] {
        assert_eq!(stable_name(old), stable_name(new));
    }
    assert_ne!(stable_name("linux-x64/a.node"), stable_name("linux-arm64/a.node"));
    assert_ne!(stable_name("a/b.so"), stable_name("a/c.so"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(4000) })]

    #[test]
    fn damaged_binaries_never_panic(which in 0..5_usize, damage in prop::collection::vec(any::<(usize, u8)>(), 1..24)) {
        let mut bytes = [elf, macho, universal, pe, wasm][which]();
        let length = bytes.len();
        damage.into_iter().for_each(|(at, byte)| bytes[at % length] = byte);
        read(&bytes);
    }
}
