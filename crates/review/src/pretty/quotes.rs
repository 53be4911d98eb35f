//! Spells plain strings alike where two sides prefer different quotes.

use std::sync::Arc;

use shipdiff_syntax::module::Skeleton;

pub(super) fn alike(sides: [Arc<Skeleton>; 2]) -> [Arc<Skeleton>; 2] {
    let [old, new] = [&sides[0], &sides[1]].map(|script| {
        let count = |quote: &u8| script.quotes.iter().filter(|at| script.masked[**at as usize] == *quote).count();
        b"'`\"".iter().filter(|_| !script.quotes.is_empty()).max_by_key(|quote| count(quote))
    });
    let (Some(old), Some(new)) = (old, new) else { return sides };
    // A key or an import cannot be a template.
    let quote = if *new == b'`' { b'"' } else { *new };
    let respell = |script: Arc<Skeleton>| {
        let mut masked = script.masked.to_vec();
        script.quotes.iter().for_each(|at| masked[*at as usize] = quote);
        Arc::new(Skeleton { masked: masked.into(), ..Skeleton::clone(&script) })
    };
    if old == new { sides } else { sides.map(respell) }
}
