//! Writes one dependency tree in each format, in a spelling that is picked at random.

use base64::{Engine, prelude::BASE64_STANDARD};
use fastrand::Rng;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub origin: Origin,
    pub is_direct: bool,
    /// The places in the tree of the packages that it depends on, which all come after its own.
    pub needs: Vec<usize>,
    /// For npm.
    pub patch: Option<String>,
    /// For Python: it is installed only below this minor version.
    pub below_python: Option<u8>,
}

/// Each byte stands for a hash or a commit.
#[derive(Clone, Debug)]
pub enum Origin {
    Registry(Vec<u8>),
    Git { repository: String, commit: u8 },
    Archive(u8),
}

/// The packages of a tree that one lockfile holds.
pub struct Writer<'a> {
    pub tree: &'a [Package],
    pub held: Vec<usize>,
    pub random: &'a mut Rng,
}

pub struct Format {
    pub file_name: &'static str,
    pub write: fn(&mut Writer) -> String,
    /// Whether it has a place for patches, or for markers.
    pub says_all: bool,
}

pub const NPM: [Format; 6] = [
    Format { file_name: "package-lock.json", write: |writer| writer.npm(), says_all: true },
    Format { file_name: "npm-shrinkwrap.json", write: |writer| writer.npm_6(), says_all: false },
    Format { file_name: "pnpm-lock.yaml", write: |writer| writer.pnpm(), says_all: true },
    Format { file_name: "bun.lock", write: |writer| writer.bun(), says_all: true },
    Format { file_name: "yarn.lock", write: |writer| writer.classic_yarn(), says_all: false },
    Format { file_name: "yarn.lock", write: |writer| writer.berry(), says_all: false },
];

pub const PYTHON: [Format; 6] = [
    Format { file_name: "requirements.txt", write: |writer| writer.requirements(), says_all: true },
    Format { file_name: "uv.lock", write: |writer| writer.uv(), says_all: true },
    Format { file_name: "poetry.lock", write: |writer| writer.poetry(), says_all: true },
    Format { file_name: "pdm.lock", write: |writer| writer.pdm(), says_all: true },
    Format { file_name: "pylock.toml", write: |writer| writer.pylock(), says_all: true },
    Format { file_name: "Pipfile.lock", write: |writer| writer.pipenv(), says_all: true },
];

fn hex(byte: u8, bytes: usize) -> String {
    format!("{byte:02x}").repeat(bytes)
}

fn integrity(byte: u8) -> String {
    format!("sha512-{}", BASE64_STANDARD.encode([byte; 64]))
}

impl Package {
    pub fn id(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }

    pub fn patch_path(&self) -> String {
        format!("patches/{}.patch", self.id().replace('/', "+"))
    }

    fn hashes(&self) -> Vec<u8> {
        match &self.origin {
            Origin::Registry(hashes) => hashes.clone(),
            Origin::Archive(hash) => vec![*hash],
            Origin::Git { .. } => Vec::new(),
        }
    }
}

impl<'a> Writer<'a> {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn packages(&mut self) -> Vec<&'a Package> {
        self.random.shuffle(&mut self.held);
        self.held.iter().map(|index| &self.tree[*index]).collect()
    }

    fn direct(&mut self) -> Vec<&'a Package> {
        self.packages().into_iter().filter(|package| package.is_direct).collect()
    }

    fn needs(&self, package: &Package) -> Vec<&'a Package> {
        package.needs.iter().map(|index| &self.tree[*index]).collect()
    }

    fn host(&mut self) -> &'static str {
        self.pick(&["https://example.com", "https://mirror.example.com/cache"])
    }

    fn repository(&mut self, path: &str) -> String {
        let start = self.pick(&["https://example.com", "ssh://git@example.com", "https://user:secret@EXAMPLE.com"]);
        format!("{start}/{path}{}", self.pick(&["", ".git"]))
    }

    /// Where it is fetched from, and its hash.
    fn npm_source(&mut self, package: &Package) -> (String, Option<String>) {
        let Package { name, version, .. } = package;
        let address = match &package.origin {
            Origin::Registry(_) => format!("{}/{name}/-/x-{version}.tgz", self.host()),
            Origin::Archive(hash) => format!("{}/downloads/{hash}.tgz", self.host()),
            Origin::Git { repository, commit } => format!("git+{}#{}", self.repository(repository), hex(*commit, 20)),
        };
        (address, package.hashes().first().copied().map(integrity))
    }

    fn ranges(packages: &[&Package]) -> Value {
        packages.iter().map(|package| (package.name.clone(), package.version.clone())).collect()
    }

    fn npm(&mut self) -> String {
        let direct = self.direct();
        let mut entries = json!({"": {"dependencies": Self::ranges(&direct)}});
        let mut pending: Vec<_> = direct.into_iter().map(|package| (String::new(), package)).collect();
        while let Some((parent, package)) = pending.pop() {
            let (path, needs) = (format!("{parent}node_modules/{}", package.name), self.needs(package));
            let (resolved, integrity) = self.npm_source(package);
            entries[&path] = json!({"version": package.version, "resolved": resolved, "integrity": integrity, "dependencies": Self::ranges(&needs)});
            if package.patch.is_some() {
                entries[&path]["patched"] = json!({"path": package.patch_path(), "integrity": "sha512-AAAA"});
            }
            pending.extend(needs.into_iter().map(|needed| (format!("{path}/"), needed)));
        }
        let lock = json!({"lockfileVersion": self.pick(&[3, 4]), "packages": entries});
        if self.random.bool() { lock.to_string() } else { format!("{lock:#}") }
    }

    fn npm_6(&mut self) -> String {
        let direct = self.direct();
        json!({"lockfileVersion": 1, "dependencies": self.nested(direct)}).to_string()
    }

    fn nested(&mut self, packages: Vec<&Package>) -> Value {
        let mut entries = json!({});
        for package in packages {
            let ((address, integrity), needs) = (self.npm_source(package), self.needs(package));
            let mut entry = json!({"version": package.version, "resolved": address, "integrity": integrity});
            if integrity.is_none() {
                entry = json!({"version": address});
            }
            (entry["requires"], entry["dependencies"]) = (Self::ranges(&needs), self.nested(needs));
            entries[&package.name] = entry;
        }
        entries
    }

    fn pnpm(&mut self) -> String {
        let (mut packages, mut snapshots, mut patches) = (json!({}), json!({}), json!({}));
        for package in self.packages() {
            let (address, integrity) = self.npm_source(package);
            packages[package.id()]["resolution"] = match &package.origin {
                Origin::Registry(_) => json!({"integrity": integrity}),
                Origin::Archive(_) => json!({"integrity": integrity, "tarball": address}),
                Origin::Git { repository, commit } => {
                    json!({"type": "git", "repo": self.repository(repository), "commit": hex(*commit, 20)})
                }
            };
            snapshots[package.id()] = json!({"dependencies": Self::ranges(&self.needs(package))});
            if package.patch.is_some() {
                patches[package.id()] = json!({"path": package.patch_path(), "hash": "abc"});
            }
        }
        let importers = json!({".": {"dependencies": Self::ranges(&self.direct())}});
        format!(
            "lockfileVersion: '9.0'\npatchedDependencies: {patches}\nimporters: {importers}\npackages: {packages}\nsnapshots: {snapshots}\n"
        )
    }

    fn bun(&mut self) -> String {
        let direct = self.direct();
        let workspaces = json!({"": {"dependencies": Self::ranges(&direct)}});
        let (mut entries, mut patches) = (json!({}), json!({}));
        let mut pending: Vec<_> = direct.into_iter().map(|package| (String::new(), package)).collect();
        while let Some((parent, package)) = pending.pop() {
            let (path, needs) = (format!("{parent}{}", package.name), self.needs(package));
            let ((address, integrity), details) =
                (self.npm_source(package), json!({"dependencies": Self::ranges(&needs)}));
            let unpublished = format!("{}@{address}", package.name);
            entries[&path] = match &package.origin {
                Origin::Registry(_) => json!([package.id(), "", details, integrity]),
                Origin::Archive(_) => json!([unpublished, details, integrity]),
                Origin::Git { commit, .. } => json!([unpublished, details, hex(*commit, 20)]),
            };
            if package.patch.is_some() {
                patches[entries[&path][0].as_str().unwrap()] = package.patch_path().into();
            }
            pending.extend(needs.into_iter().map(|needed| (format!("{path}/"), needed)));
        }
        json!({"lockfileVersion": 1, "workspaces": workspaces, "patchedDependencies": patches, "packages": entries})
            .to_string()
    }

    fn classic_yarn(&mut self) -> String {
        let mut text = "# yarn lockfile v1\n".to_owned();
        for package in self.packages() {
            let (address, integrity) = self.npm_source(package);
            text += &format!("\n\"{}\":\n  version \"{}\"\n  resolved \"{address}\"\n", package.id(), package.version);
            text.extend(integrity.map(|integrity| format!("  integrity {integrity}\n")));
            text += "  dependencies:\n";
            text.extend(
                self.needs(package).iter().map(|needed| format!("    \"{}\" \"{}\"\n", needed.name, needed.version)),
            );
        }
        text
    }

    /// It has no place for an archive's own hash.
    fn berry(&mut self) -> String {
        let root = json!({"resolution": "app@workspace:.", "dependencies": Self::ranges(&self.direct())});
        let mut text = format!("__metadata:\n  version: 8\n\"app@workspace:.\": {root}\n");
        for package in self.packages() {
            let mut entry = json!({"version": package.version, "dependencies": Self::ranges(&self.needs(package))});
            let reference = match &package.origin {
                Origin::Git { repository, commit } => {
                    format!("git+{}#commit={}", self.repository(repository), hex(*commit, 20))
                }
                Origin::Registry(hashes) => {
                    entry["checksum"] = format!("10c0/{}", hex(hashes[0], 64)).into();
                    format!("npm:{}", package.version)
                }
                Origin::Archive(_) => return self.classic_yarn(),
            };
            entry["resolution"] = format!("{}@{reference}", package.name).into();
            text += &format!("\"{}@npm:{}\": {entry}\n", package.name, package.version);
        }
        text
    }

    fn python_name(&mut self, package: &Package) -> String {
        let name = package.name.replace('-', self.pick(&["-", "_", "."]));
        if self.random.bool() { name.to_uppercase() } else { name }
    }

    fn python_version(&mut self, package: &Package) -> String {
        format!("{}{}", package.version, self.pick(&["", ".0"]))
    }

    fn marker(&mut self, package: &Package) -> String {
        let Some(minor) = package.below_python else { return String::new() };
        self.pick(&[
            format!("python_version < '3.{minor}'"),
            format!("python_full_version<\"3.{minor}\""),
            format!("'3.{}' >= python_version", minor - 1),
        ])
    }

    fn files(&mut self, package: &Package, file: fn(String, String) -> Value) -> Vec<Value> {
        let (host, mut hashes) = (self.host(), package.hashes());
        self.random.shuffle(&mut hashes);
        hashes.into_iter().map(|hash| file(format!("{host}/x-1-{hash}-py3-none-any.whl"), hex(hash, 32))).collect()
    }

    fn archive_url(&mut self) -> String {
        format!("{}/x.zip", self.host())
    }

    fn requirements(&mut self) -> String {
        let mut text = String::new();
        for package in self.packages() {
            let (name, marker) = (self.python_name(package), self.marker(package));
            text += &match &package.origin {
                Origin::Registry(_) => format!("{name}{}{}", self.pick(&["==", " == "]), self.python_version(package)),
                Origin::Archive(_) => format!("{name} @ {}", self.archive_url()),
                Origin::Git { repository, commit } => {
                    format!("{name} @ git+{}@{}", self.repository(repository), hex(*commit, 20))
                }
            };
            if !marker.is_empty() {
                text += &format!(" ; {marker}");
            }
            text.extend(package.hashes().iter().map(|hash| format!(" \\\n  --hash=sha256:{}", hex(*hash, 32))));
            text += self.pick(&["\n", "  # why\n\n"]);
        }
        text
    }

    /// An entry's name and version, with these fields too.
    fn entry(&mut self, package: &Package, mut fields: Value) -> Value {
        (fields["name"], fields["version"]) = (self.python_name(package).into(), self.python_version(package).into());
        fields
    }

    fn uv(&mut self) -> String {
        let (mut entries, mut needed) = (Vec::new(), Vec::new());
        for package in self.packages() {
            let source = match &package.origin {
                Origin::Registry(_) => json!({"registry": self.host()}),
                Origin::Archive(_) => json!({"url": self.archive_url()}),
                Origin::Git { repository, commit } => {
                    json!({"git": format!("{}?rev=main#{}", self.repository(repository), hex(*commit, 20))})
                }
            };
            let wheels = self.files(package, |url, hash| json!({"url": url, "hash": format!("sha256:{hash}")}));
            entries.push(self.entry(package, json!({"source": source, "wheels": wheels})));
            let mut dependency = json!({"name": package.name});
            if package.below_python.is_some() {
                dependency["marker"] = self.marker(package).into();
            }
            needed.push(dependency);
        }
        entries.push(json!({"name": "app", "source": {"virtual": "."}, "dependencies": needed}));
        toml::to_string(&json!({"version": 1, "requires-python": ">=3.8", "package": entries})).unwrap()
    }

    fn poetry(&mut self) -> String {
        let mut entries = Vec::new();
        for package in self.packages() {
            let files = self.files(package, |url, hash| json!({"file": url, "hash": format!("sha256:{hash}")}));
            let mut fields = json!({"files": files, "markers": self.marker(package)});
            match &package.origin {
                Origin::Registry(_) => {}
                Origin::Archive(_) => fields["source"] = json!({"type": "url", "url": self.archive_url()}),
                Origin::Git { repository, commit } => {
                    let url = self.repository(repository);
                    fields["source"] =
                        json!({"type": "git", "url": url, "reference": "main", "resolved_reference": hex(*commit, 20)});
                }
            }
            entries.push(self.entry(package, fields));
        }
        toml::to_string(&json!({"package": entries, "metadata": {"lock-version": "2.1"}})).unwrap()
    }

    fn pdm(&mut self) -> String {
        let mut entries = Vec::new();
        for package in self.packages() {
            let files = self.files(package, |url, hash| json!({"url": url, "hash": format!("sha256:{hash}")}));
            let mut fields = json!({"files": files, "marker": self.marker(package)});
            match &package.origin {
                Origin::Registry(_) => {}
                Origin::Archive(_) => fields["url"] = self.archive_url().into(),
                Origin::Git { repository, commit } => {
                    (fields["git"], fields["revision"]) = (self.repository(repository).into(), hex(*commit, 20).into());
                }
            }
            entries.push(self.entry(package, fields));
        }
        let metadata = json!({"lock_version": "4.5.0", "strategy": ["inherit_metadata"]});
        toml::to_string(&json!({"metadata": metadata, "package": entries})).unwrap()
    }

    fn pylock(&mut self) -> String {
        let mut entries = Vec::new();
        for package in self.packages() {
            let files = self.files(package, |url, hash| json!({"url": url, "hashes": {"sha256": hash}}));
            let mut fields = match &package.origin {
                Origin::Registry(_) => json!({"wheels": files}),
                Origin::Archive(_) => json!({"archive": files[0]}),
                Origin::Git { repository, commit } => {
                    json!({"vcs": {"type": "git", "url": self.repository(repository), "commit-id": hex(*commit, 20)}})
                }
            };
            fields["marker"] = self.marker(package).into();
            entries.push(self.entry(package, fields));
        }
        toml::to_string(&json!({"lock-version": "1.0", "packages": entries})).unwrap()
    }

    fn pipenv(&mut self) -> String {
        let mut lock = json!({"_meta": {"pipfile-spec": 6}});
        for package in self.packages() {
            let mut entry = match &package.origin {
                Origin::Registry(_) => json!({"version": format!("=={}", self.python_version(package))}),
                Origin::Archive(_) => json!({"file": self.archive_url()}),
                Origin::Git { repository, commit } => {
                    json!({"git": self.repository(repository), "ref": hex(*commit, 20)})
                }
            };
            entry["hashes"] = self.files(package, |_, hash| format!("sha256:{hash}").into()).into();
            entry["markers"] = self.marker(package).into();
            lock[self.pick(&["default", "develop"])][self.python_name(package)] = entry;
        }
        lock.to_string()
    }
}
