//! The addresses in a module's literals.

use shipdiff_syntax::flow::{Flow, Node, NodeId, Spelling};

use super::site::{Site, SiteRole, shown};
use crate::{
    addresses::{self, Address},
    kinds::EffectKind,
    values::text::Text,
};
/// How far into a literal an address is looked for, to give its own line.
const MAX_SEARCH_BYTES: usize = 1 << 20;

/// Where a text is written, at or after `from`. If escapes keep it from being found, that is `from`.
pub fn offset_of(text: &str, source: &[u8], from: u32) -> u32 {
    let rest = source.get(from as usize..).unwrap_or_default();
    let found = memchr::memmem::find(&rest[..rest.len().min(MAX_SEARCH_BYTES)], text.as_bytes());
    from + found.unwrap_or(0) as u32
}

/// Each address in a literal, with its node, the literal's offset and its spelling.
pub fn addresses_in(flow: &Flow) -> impl Iterator<Item = (NodeId, u32, Spelling, Address<'_>)> {
    flow.nodes.iter().zip(0..).flat_map(move |(node, id)| {
        let literal = if let Node::Text { text, at, spelling } = *node { Some((text, at, spelling)) } else { None };
        literal.into_iter().flat_map(move |(text, at, spelling)| {
            addresses::find(flow.text(text)).map(move |address| (id, at, spelling, address))
        })
    })
}

pub fn address_site(address: &Address) -> Site {
    let name = address.name.to_ascii_lowercase();
    let site = Site::new(EffectKind::Address, address.kind.as_str(), &[Text::new(name.clone())]);
    Site { detail: vec![shown(address.whole.as_bytes())], role: SiteRole::Names(address.kind, name), ..site }
}

pub fn hidden_address(text: &Text) -> Option<Site> {
    let address = addresses::find(&text.bytes).next()?;
    Some(Site { hidden: Some(address.whole.to_owned()), ..address_site(&address) })
}
