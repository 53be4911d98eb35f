//! What users are told about each rule. `docs/reference/rules.md` is generated from this, and its links start there.

use super::finding::Rule;

pub struct Manual {
    /// One plain sentence.
    pub summary: &'static str,
    /// In Markdown, with the cases that do not have the rule's usual severity.
    pub raised_when: &'static str,
    pub cannot_see: &'static str,
}

impl Rule {
    pub fn manual(self) -> Manual {
        match self {
            Self::InstallScript => Manual {
                summary: "A script that runs on install is added or changed.",
                raised_when: "An install hook is added or its command changes, in the tarball, the registry's manifest or a \
                    bundled package. `binding.gyp` and scripts called through `npm run` count. Medium if the command \
                    is the same but a file that it names changes. The finding quotes the new lines of any shell \
                    script that the hook runs.",
                cannot_see: "A change in what that file loads, unless it is a new effect.",
            },
            Self::HiddenTarget => Manual {
                summary: "An address, a command, a module or a path is stored encoded, and then used.",
                raised_when: "An address, command, module, path or API name is stored encoded, and reaches an effect.",
                cannot_see: "A target in plain text or in plain pieces. One that arrives at run time.",
            },
            Self::PayloadRun => Manual {
                summary: "Something that is decoded, decrypted or downloaded is run.",
                raised_when: "Something decoded, decrypted or downloaded is evaluated, or written to a file that is started; a \
                    command pipes a download into an interpreter; a binary that replaces no older one is started on \
                    install or import.",
                cannot_see: "A payload in plain text. One that is started by old code, by a dependency, through standard \
                    input, or later, as from a start-up folder.",
            },
            Self::SecretSent => Manual {
                summary: "The whole environment, or a file of keys or tokens, reaches a request or a command line.",
                raised_when: "The whole environment, or a file of keys or tokens, reaches a request or a command line. Giving \
                    a child process the environment does not count.",
                cannot_see: "Single variables, named one by one. A secret that the caller hands over, such as a wallet's key. \
                    Files whose names are not on shipdiff's list. It cannot tell a filter that keeps harmless \
                    variables from one that keeps tokens, and raises both.",
            },
            Self::ObfuscatedCode => Manual {
                summary: "New code has the shape that an obfuscator or a packer gives it.",
                raised_when: "New code has `_0x…` names, a rotated table of member names, needless escapes or a packer's \
                    shape, or decodes a long literal and evaluates it. High unless the old release had such code \
                    too.",
                cannot_see: "An obfuscator with other habits.",
            },
            Self::StartupHook => Manual {
                summary: "Code that runs whenever Python starts is added or changed.",
                raised_when: "A `.pth` with an `import` line, `sitecustomize` or `usercustomize` is added or changed, by \
                    installed path.",
                cannot_see: "One that an sdist's build writes.",
            },
            Self::UrlDependency => Manual {
                summary: "A dependency comes from git, a URL or a file, and not from a registry.",
                raised_when: "A runtime dependency, a shrinkwrap's entry or a locked package comes from git, a URL or a file.",
                cannot_see: "What is there. Dev dependencies and extras.",
            },
            Self::HiddenCode => Manual {
                summary: "Code is hidden behind blanks, invisible characters or a change of writing direction.",
                raised_when: "Code stands after 160 columns of blanks; a bidirectional override is in code; a run of invisible \
                    characters is long enough to hold data.",
                cannot_see: "Look-alike letters. Invisible characters spread thinly. Code pushed down by empty lines.",
            },
            Self::ManifestMismatch => Manual {
                summary: "The registry and the archive disagree on what the package is or runs.",
                raised_when: "The registry and the archive disagree on name, version, install hooks or dependencies.",
                cannot_see: "Anything for local archives or PyPI. Optional dependencies or hooks, if the registry seems to \
                    strip them: it lists none for any release of the package, and it either names no publisher or \
                    left them out of the old release too.",
            },
            Self::ArchiveAmbiguity => Manual {
                summary: "Different tools would unpack different contents from the archive.",
                raised_when: "Different tools would unpack different contents from the archive. Info for a harmless oddity.",
                cannot_see: "Faults of installers other than npm and pip.",
            },
            Self::TrustChange => Manual {
                summary: "The release's provenance or publisher has changed, or cannot be verified.",
                raised_when: "[Provenance](provenance.md) fails verification, is lost or names another repository, or npm's \
                    `approver` is lost. Medium for another publisher, trusted publisher, owner or workflow, and for \
                    provenance that can no longer be verified.",
                cannot_see: "A release from the project's own workflow, after that was taken over. Whatever a mirror strips, \
                    which counts as unknown.",
            },
            Self::LockMismatch => Manual {
                summary: "A locked package keeps its version but may have other contents, or does not match its hash.",
                raised_when: "A locked package keeps its version but now has other contents, or the registry's archive does \
                    not match the lock. Medium for a lost or weaker hash, an added file, a patch, an alias, or a \
                    command or flag that the package lacks. [All cases](lockfiles.md#what-counts-as-a-change).",
                cannot_see: "Whether yarn's own checksum matches the archive: it is only compared with its old value. What a \
                    patch does: it is shown, not examined.",
            },
            Self::NewDependency => Manual {
                summary: "The package gains a runtime dependency.",
                raised_when: "A runtime dependency is added, or becomes an alias. Info in `lock` if the old lockfile has that \
                    package, `--platform` rules it out, or the update reviews it and it [has a \
                    history](findings.md#added-packages).",
                cannot_see: "A widened range, which the manifest summary shows. Dependencies that `setup.py` computes.",
            },
            Self::BuildScript => Manual {
                summary: "The code or the requirements that build a Python package from source have changed.",
                raised_when: "An sdist's `setup.py`, build back end or build requirements change, other than in stating the \
                    package's own version. It quotes the first 200 characters of the change. Info for other versions \
                    of the same requirements, and in `lock` if [nobody builds the \
                    sdist](lockfiles.md#what-counts-as-a-change).",
                cannot_see: "Build hooks configured elsewhere. An installer that is told outside the lockfile to build from \
                    source.",
            },
            Self::NewBinary => Manual {
                summary: "An executable, a library or other compiled code is added or changed.",
                raised_when: "An executable, library, WASM module or `.pyc`, known by content, is added, or gains an import or \
                    an address. Info if it is only rebuilt. See [Binaries](findings.md#binaries).",
                cannot_see: "One that is compressed, encoded or inside another file.",
            },
            Self::NewEffect => Manual {
                summary: "New code acts on the machine or the network on install or import.",
                raised_when: "A new process, network, `eval`, file-write, secret-read or global-patch site, or an endless \
                    loop, runs on install or import. In a command, only reading secrets, starting a downloader or \
                    the like, an endless loop, or writing a file such as `.bashrc` or `authorized_keys`. Each kind \
                    is one finding.",
                cannot_see: "The same in a function that users call, which is listed as an effect only. A function that is \
                    reached through a getter, an event or a table.",
            },
            Self::NewCapability => Manual {
                summary: "The package first uses processes, the network, eval or the whole environment.",
                raised_when: "The package first uses processes, the network, `eval`, or the whole environment. Info in a \
                    benchmark, an example or a maintainer's script that nothing leads to.",
                cannot_see: "A second use of what it had. Names computed at run time. Capabilities of its dependencies.",
            },
            Self::UnmappedCode => Manual {
                summary: "A built file gains code that its source map's sources do not have.",
                raised_when: "A built file gains globals, properties or words in strings that are in neither its source map's \
                    sources nor the old build. Unless they are part of a new effect or address, all such files are \
                    one `info`. Names of exports do not count. If the map changed too and fits the build, the words \
                    of compilers' helpers do not count either, and words that the map traces to a source whose text \
                    it omits are info.",
                cannot_see: "Code made of known words or of ones under four letters. A map forged to match. Text of equal \
                    length written over code whose source the map omits. A first release.",
            },
            Self::SourceMismatch => Manual {
                summary: "A source map's copy of a source differs from the shipped source file.",
                raised_when: "A `.map` file's copy of a source differs from the shipped source file, and did not before. \
                    Unless the difference is part of a new effect or address, all such sources are one `info`.",
                cannot_see: "Sources that are not shipped.",
            },
            Self::RecordMismatch => Manual {
                summary: "A wheel's RECORD does not match its files.",
                raised_when: "A wheel's `RECORD` does not match its files.",
                cannot_see: "A harmful file that is recorded correctly.",
            },
            Self::SecretShipped => Manual {
                summary: "The release newly ships a private key, a token or a password.",
                raised_when: "Outside tests and fixtures, the release newly ships a private key, a token with a known prefix, \
                    or a `.env` that sets a password, key or token. See [Secrets](findings.md#secrets).",
                cannot_see: "Keys that are encrypted, binary, encoded again or in a compressed member. Tokens of other \
                    issuers. Passwords outside a `.env`.",
            },
            Self::Withdrawn => Manual {
                summary: "The new version has been withdrawn or deprecated.",
                raised_when: "In an update, the new version is yanked, or is deprecated and the old one is not. High if its \
                    project is quarantined.",
                cannot_see: "What a mirror strips. A yank of only some files, which is a remark.",
            },
            Self::Advisory => Manual {
                summary: "The new version has a known vulnerability, or is known malware.",
                raised_when: "With [`--advisories`](lockfiles.md#advisories), an update brings in a known flaw, or its new \
                    version is known malware. High for malware and for one rated high or critical, info for low, and \
                    otherwise medium.",
                cannot_see: "Other flaws that the old version had too, or that nobody has reported. Packages that do not \
                    change.",
            },
            Self::TooNew => Manual {
                summary: "The release is younger than the policy allows.",
                raised_when: "In an update, the release or a file that the lock allows is younger than the policy's `min_age`. \
                    Without a date it is raised too, and the outcome is `incomplete`.",
                cannot_see: "Whether the registry's date is true.",
            },
            Self::NotInSource => Manual {
                summary: "Shipped code differs from the package's repository, or is not in it.",
                raised_when: "With [`source` or `--source`](source.md), shipped code differs from the repository or is not in \
                    it. High if that code has an effect, or the manifest an install hook, that the repository lacks.",
                cannot_see: "A change within a built file that has no new kind of effect. Code that was committed.",
            },
            Self::NameConfusion => Manual {
                summary: "A new package has nearly the name of a watched one, or a private package's name is taken on the \
                    public registry.",
                raised_when: "With a [feed](watches.md#patterns-and-feeds), a new package's name is one typing error away from \
                    a watched one. High for a watched private name on the default registry.",
                cannot_see: "Names that differ by more, or that only sound alike.",
            },
            Self::EntryPoint => Manual {
                summary: "The files that users import or run as commands have changed.",
                raised_when: "`bin`, `main`, `module`, `browser`, `exports` or Python entry points change. Medium when `main`, \
                    `exports` or `bin` newly names a missing file, or a pattern loses its last match.",
                cannot_see: "What the target does. Missing files under custom conditions such as `source`. A missing file of \
                    types is info.",
            },
            Self::NewHost => Manual {
                summary: "The code names a host or an address that the old release did not.",
                raised_when: "Code names a URL on a new host. Medium if a request goes to a host that the old release's code \
                    never names, a new address is stored encoded, or code gains an e-mail or wallet address.",
                cannot_see: "A new path on a known host. An e-mail address that is labelled as an author's or a contact's.",
            },
            Self::NotAnalysed => Manual {
                summary: "Some of the changed code could not be examined.",
                raised_when: "Changed code, a file that a script loads, or a manifest has a syntax error, is past a limit, or \
                    declares a codec that is not supported. Info for a test or fixture that nothing loads.",
                cannot_see: "Shell scripts and other languages, which are shown but never examined. A fixture loaded by a \
                    computed path.",
            },
        }
    }
}
