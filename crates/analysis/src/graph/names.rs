//! Finds the files that a name which no loader resolves could mean.

use std::cell::OnceCell;

use foldhash::HashMap;
use shipdiff_syntax::paths::file_name;

/// Where more files share a name, its folders are ignored, which keeps the look-ups linear.
const MAX_NAMESAKES: usize = 256;

/// Some of a release's paths.
#[derive(Default)]
pub struct Names<'p> {
    /// By their names in lower case, as some file systems compare them.
    by_name: HashMap<String, Vec<&'p str>>,
    /// Those names with their bytes reversed, in order, so that the ones with one ending are neighbours.
    by_ending: OnceCell<Vec<(Vec<u8>, String)>>,
}

impl<'p> Names<'p> {
    pub fn new(paths: impl IntoIterator<Item = &'p str>) -> Self {
        let mut names = Self::default();
        for path in paths {
            names.by_name.entry(file_name(path).to_lowercase()).or_default().push(path);
        }
        names
    }

    /// As much of `name` as tells these files apart, or `None` if it can mean none of them.
    pub fn key(&self, name: &str) -> Option<String> {
        let name = name.replace('\\', "/").to_lowercase();
        let name = name.rsplit("./").next()?.rsplit("//").next()?.trim_start_matches('/');
        let namesakes = self.by_name.get(file_name(name))?;
        Some(if namesakes.len() > MAX_NAMESAKES { file_name(name) } else { name }.to_owned())
    }

    /// The files whose names end so. An ending without a dot is not looked for within an extension.
    pub fn ending_in(&self, ending: &str) -> Vec<&'p str> {
        let reversed = |name: &str| name.bytes().rev().collect::<Vec<_>>();
        let names = self.by_ending.get_or_init(|| {
            let mut names: Vec<_> = self.by_name.keys().map(|name| (reversed(name), name.clone())).collect();
            names.sort_unstable();
            names
        });
        let start = reversed(&ending.to_lowercase());
        let alike = names[names.partition_point(|(key, _)| *key < start)..].iter();
        let alike = alike.take_while(|(key, _)| key.starts_with(&start)).map(|(_, name)| name);
        let named = alike.filter(|name| ending.contains('.') || !name.contains('.'));
        named.flat_map(|name| &self.by_name[name]).copied().collect()
    }

    /// The files that a [`Self::key`] can mean. It may start within the package, or above its root.
    pub fn named(&self, key: &str) -> impl Iterator<Item = &'p str> {
        let ends_alike = move |path: &&str| {
            let path = path.to_lowercase();
            path.ends_with(key) || key.ends_with(&path)
        };
        self.by_name.get(file_name(key)).into_iter().flatten().copied().filter(ends_alike)
    }
}
