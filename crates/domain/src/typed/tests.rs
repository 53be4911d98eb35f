use super::{
    parsed::{Clue, Typed},
    text::Meaning,
};

/// The registry, with `?` if it is only likely, then the name and the versions.
fn read(text: &str) -> String {
    let meaning = Typed::parse(text).and_then(|typed| Ok((typed.on(typed.ecosystem_or_npm(None))?, typed.clue)));
    let (Meaning { package, from, to }, clue) = match meaning {
        Ok(meaning) => meaning,
        Err(error) => return error.message,
    };
    let mut words = vec![match clue {
        Clue::None => "any".to_owned(),
        Clue::Likely(ecosystem) => format!("{ecosystem}?"),
        Clue::Certain(ecosystem) => ecosystem.to_string(),
    }];
    words.push(package.name.clone());
    if let Some(from) = from {
        words.extend((from.package != package).then(|| format!("({})", from.package.name)));
        words.push(format!("{} to", from.version));
    }
    words.extend(to.map(|to| to.to_string()));
    words.join(" ")
}

fn check(cases: &[(&str, &str)]) {
    let wrong: Vec<_> =
        cases.iter().filter(|(text, expected)| read(text) != *expected).map(|(text, _)| (text, read(text))).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn two_versions_however_they_are_joined() {
    let cases = [
        "demo 1.0.0 2.0.0",
        "demo 1.0.0 -> 2.0.0",
        "demo 1.0.0->2.0.0",
        "demo 1.0.0 => 2.0.0",
        "demo 1.0.0 > 2.0.0",
        "demo 1.0.0, 2.0.0",
        "demo 1.0.0 - 2.0.0",
        "compare demo 1.0.0 2.0.0",
        "demo 1.0.0 and 2.0.0",
        "Bump demo from 1.0.0 to 2.0.0 by dependabot[bot] · Pull Request #1",
        "demo 1.0.0...2.0.0",
        "demo to 2.0.0 from 1.0.0",
        "Bump demo to 2.0.0 from 1.0.0 in /web",
        "demo: 1.0.0 vs 2.0.0",
        "\u{feff} demo\u{a0}v1.0.0→v2.0.0\u{200b}\n",
        "demo 1.0.0 ➡️ 2.0.0",
        "“demo” from `1.0.0` to `2.0.0`",
        "'demo 1.0.0 2.0.0'",
        "Bump demo from 1.0.0 to 2.0.0",
        "Bumps [demo](https://example.com/a/demo) from 1.0.0 to 2.0.0.",
        "chore(deps-dev): bump demo from 1.0.0 to 2.0.0 in /web (#12)",
        "⬆️ [Security] Bump demo from 1.0.0 to 2.0.0 in the tools group across 1 directory",
        "Update dependency demo from v1.0.0 to v2.0.0 [SECURITY] - autoclosed",
        "- Updating demo (1.0.0 -> 2.0.0)",
        "chore(deps): demo 1.0.0 → 2.0.0",
    ];
    check(&cases.map(|text| (text, "any demo 1.0.0 to 2.0.0")));
}

#[test]
fn specs_and_ranges() {
    check(&[
        ("demo", "any demo"),
        ("to", "any to"),
        ("diff 5.0.0 5.1.0", "any diff 5.0.0 to 5.1.0"),
        ("diff latest next", "any diff latest to next"),
        ("demo from 1.0.0", "any demo 1.0.0 to latest"),
        ("demo@2 from demo@1", "npm? demo 1 to 2"),
        ("Bump demo to 2.0.0 from the tools group", "any demo 2.0.0"),
        ("│ ├── demo@1.0.0 deduped", "npm? demo 1.0.0"),
        ("| +-- demo@1.0.0", "npm? demo 1.0.0"),
        ("7zip-bin 1 2", "any 7zip-bin 1 to 2"),
        ("bump 1.0 to 2.0", "any bump 1.0 to 2.0"),
        ("pip 23.0 24.0", "any pip 23.0 to 24.0"),
        ("demo latest next", "any demo latest to next"),
        ("demo@v2-latest", "npm? demo v2-latest"),
        ("demo@tag:prev", "npm? demo tag:prev"),
        ("demo@1.0.0..", "npm? demo 1.0.0 to latest"),
        ("demo@..2.0.0", "npm? demo 2.0.0"),
        ("demo@1.0.0 demo@2.0.0", "npm? demo 1.0.0 to 2.0.0"),
        ("old@1.0.0 -> @s/new@2.0.0", "npm @s/new (old) 1.0.0 to 2.0.0"),
        ("pkg:npm/%40s/n@1.0.0 pkg:npm/%40s/n@2.0.0", "npm @s/n 1.0.0 to 2.0.0"),
        ("pkg:pypi/a@1.0?file_name=a-1.0.zip", "pypi a 1.0__a-1.0.zip"),
        ("demo@>=1 <1.2 ^2", "npm? demo lowest:>=1 <1.2 to lowest:^2"),
        ("demo <2,>=1 → <3,>=1", "pypi? demo <2,>=1 to <3,>=1"),
        ("demo 1.0.0 → ^2", "npm? demo 1.0.0 to ^2"),
        ("PyPI demo 1.0 2.0", "pypi demo 1.0 to 2.0"),
        ("npm @s/n", "npm @s/n"),
        ("demo 4.x → ^4.2", "npm? demo lowest:4.x to lowest:^4.2"),
        ("demo 3.x 4.x", "any demo 3.x to 4.x"),
        ("demo ^3 || ^4.1 → ^3 || ^4.2", "npm? demo lowest:^4.1 to lowest:^4.2"),
        ("demo ^3 → ^3 || ^4", "npm? demo ^3 to ^3 || ^4"),
        ("demo@^3..", "npm? demo lowest:^3 to latest"),
        ("npm 7zip 1.0.0 2.0.0", "npm 7zip 1.0.0 to 2.0.0"),
        ("npm latest", "any npm latest"),
        ("npm 9 10", "any npm 9 to 10"),
        ("demo@1.0.0 - 1.2.5", "npm? demo 1.0.0 - 1.2.5"),
        ("demo@^1 || ^2", "npm? demo ^1 || ^2"),
        ("demo >=1 <2", "npm? demo >=1 <2"),
        ("demo@~>1.2", "npm? demo ~>1.2"),
        ("npm i demo 1.0.0", "npm demo 1.0.0"),
        ("PyPI:Demo", "pypi demo"),
        ("pypi: demo 1!2.0", "pypi demo 1!2.0"),
        ("demo==1.0 demo==2.0", "pypi? demo 1.0 to 2.0"),
        ("demo >= 1.0, < 2", "pypi? demo >=1.0,<2"),
        ("demo (~=1.0)", "pypi? demo ~=1.0"),
        ("demo===1.0", "pypi? demo ===1.0"),
    ]);
}

#[test]
fn titles_commands_manifests_and_addresses() {
    check(&[
        ("fix(deps): update dependency @s/n to v2 (main)", "npm @s/n 2.x"),
        ("Update demo monorepo to v2.1.0 - autoclosed", "any demo 2.1.0"),
        ("Update demo requirement from <2,>=1.0 to >=1.0,<3 in /api", "pypi? demo <2,>=1.0 to >=1.0,<3"),
        ("Bump demo[socks] from 1.0 to 2.0", "pypi demo 1.0 to 2.0"),
        ("Bump demo from 1.0 to 2.0 in the pip group", "pypi demo 1.0 to 2.0"),
        ("$ npm install --save-dev demo@^2", "npm demo ^2"),
        ("pnpm --filter web add -D demo", "npm demo"),
        ("yarn add alias@npm:demo@1.0.0", "npm demo 1.0.0"),
        ("npx demo@latest init", "npm demo latest"),
        ("python3 -m pip install -U -i https://example.com/simple 'demo[a, b]>=1,<2'", "pypi demo >=1,<2"),
        ("uv add --group dev Demo", "pypi demo"),
        ("poetry add demo@^0.2.1", "pypi demo >=0.2.1,<0.3"),
        ("shipdiff diff demo@1.0.0 2.0.0 --depth code", "npm? demo 1.0.0 to 2.0.0"),
        (r#"  "demo": ">=1.0.0 <2","#, "npm demo >=1.0.0 <2"),
        ("-  \"demo\": \"^1.0.0\",\n+  \"demo\": \"^2.0.0\",", "npm demo lowest:^1.0.0 to lowest:^2.0.0"),
        ("-demo==1.0\n+demo==2.0", "pypi? demo 1.0 to 2.0"),
        (r#""demo>=1.0","#, "pypi? demo >=1.0"),
        (r#"demo = "^1.2""#, "pypi? demo >=1.2,<2"),
        ("demo==1.0 ; python_version < '3.9'  # via other", "pypi demo 1.0"),
        ("demo==1.0 \\\n --hash=sha256:00", "pypi demo 1.0"),
        ("https://example.com/package/@s/n/v/1.0.0?tab=code", "npm @s/n 1.0.0"),
        ("example.com/project/Demo/1.0/#files", "pypi demo 1.0"),
        ("https://example.com/@s/n/-/n-1.0.0.tgz", "npm @s/n 1.0.0"),
        ("https://example.com/demo@1.0.0/dist/a.js", "npm demo 1.0.0"),
        ("http://127.0.0.1:8080/npm/new/1.0.0/next?from_name=old", "npm new (old) 1.0.0 to next"),
    ]);
}

#[test]
fn what_is_not_one_comparison_is_refused() {
    check(&[
        (" ", "no package was named"),
        ("pip install -r requirements.txt", "no package was named"),
        ("demo@", "`demo@` lacks its version"),
        ("demo 1 2 3", "that is more than a package and two versions"),
        ("npm install a@1 b@2", "that names several packages"),
        ("Bump the tools group with 3 updates", "that names several packages"),
        ("npm:a@1 pypi:a@2", "that names both npm and PyPI"),
        (r#""demo": "workspace:*""#, "`workspace:*` is not a version, a tag or a range"),
        ("https://example.com/a/b", "that address is not a package's page on a registry"),
    ]);
}

#[test]
fn no_mixture_of_pieces_panics() {
    let pieces = [
        "a", "1", "v", " ", " ", "@", "..", "->", "<", ">", "=", "^", ",", "|", "-", "é", "\"", ":", "/", "[", "]",
        "npx ", "npm ", "add ", "bump ", " to ", "pkg:", "pypi:", "a.b/npm/", ";",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let text: String = (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        read(&text);
    }
}
