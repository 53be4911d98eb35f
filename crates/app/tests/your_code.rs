//! Which lines of a project an update breaks: `lock` in a checkout, its formats, and its page.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::{
    lock_checkout::{commit, git, pin},
    support::{App, Files, Reply, eventually, receiver, wheel},
};

const OLD_TYPES: &str = "
export interface Options { url: string; proxies?: string[] }
export class Client { constructor(options: Options); get(path: string): Reply; old(): void; close(): void }
export interface Reply { text: string; raw: string }
export function connect(url: string): Promise<Client>;
export function parse(text: string, strict?: boolean): void;
export function gone(): void;
export interface Lost {}";
const NEW_TYPES: &str = "
export interface Options { url: string; proxy?: string }
export class Client { constructor(options: Options); get(path: string): Reply; /** @deprecated Use get. */ old(): void }
export interface Reply { text: string }
export function connect(url: string): Promise<Client>;
export function parse(text: string): void;";

const OLD_PYTHON: &str = "
class Reply:
    def raw(self): ...
class Client:
    def __init__(self, url, proxies=None, proxy=None): ...
    def get(self, path, timeout=5) -> Reply: ...
    def close(self): ...
def send(body, headers=None): ...
def tag(name: str): ...
def gone(): ...
def edited():
    return 1
def reworded():
    '''Old words.'''
    return 1
";
const NEW_PYTHON: &str = "
class Reply: ...
class Client:
    def __init__(self, url, proxy=None): ...
    def get(self, path, *, timeout=5) -> Reply: ...
def send(body, method, headers=None): ...
def tag(name: bytes): ...
def edited():
    return 2
def reworded():
    '''New words.'''
    return 1  # A remark.
";

/// A checkout of these files, whose lockfile has since changed.
pub fn checkout(app: &App, lockfile: &str, [old, new]: [&str; 2], files: Files) {
    git(app, "init");
    files.iter().for_each(|(path, text)| app.write(&format!("project/{path}"), text));
    app.write(&format!("project/{lockfile}"), old);
    commit(app);
    app.write(&format!("project/{lockfile}"), new);
}

fn typed(files: Files) -> App {
    let app = App::new();
    app.registry.publish(
        "demo",
        "1.0.0",
        &[("index.d.ts", OLD_TYPES), ("index.js", "exports.gone = exports.parse = () => {};")],
    );
    let notes = ("CHANGELOG.md", "## 2.0.0\n- Breaking: thanks, @someone\n");
    app.registry.publish(
        "demo",
        "2.0.0",
        &[("index.d.ts", NEW_TYPES), ("index.js", "exports.parse = () => {};"), notes],
    );
    checkout(&app, "package-lock.json", [&pin("demo", "1.0.0"), &pin("demo", "2.0.0")], files);
    app
}

pub fn upload(app: &App, name: &str, version: &str, code: &str) {
    let archive = wheel(name, version, &[("snake/__init__.py", code)]);
    app.registry.upload(name, &format!("{name}-{version}-py3-none-any.whl"), archive);
}

fn python(files: Files) -> App {
    let app = App::new();
    upload(&app, "pysnake", "1.0", OLD_PYTHON);
    upload(&app, "pysnake", "2.0", NEW_PYTHON);
    checkout(&app, "requirements/main.txt", ["pysnake==1.0\n", "pysnake==2.0\n"], files);
    app
}

/// Each use as `path:line breaking name`, in order.
fn uses(report: &Value) -> Vec<String> {
    let all = report["packages"].as_array().unwrap().iter().flat_map(|package| package["impact"].as_array().unwrap());
    let line = |it: &Value| format!("{}:{} {} {}", it["path"], it["line"], it["breaking"], it["name"]).replace('"', "");
    let mut lines: Vec<_> = all.map(line).collect();
    lines.sort();
    lines
}

/// Holds the report against the comments `// yes Name` and `# maybe Name` in the project's files.
#[track_caller]
fn assert_marked(app: &App, files: Files) {
    let mut marked = Vec::new();
    for (path, text) in files {
        for (index, line) in text.lines().enumerate() {
            let marks = line.split_once(" // ").or(line.split_once("  # ")).map(|(_, marks)| marks);
            marked.extend(
                marks
                    .into_iter()
                    .flat_map(|marks| marks.split(", "))
                    .map(|mark| format!("{path}:{} {mark}", index + 1)),
            );
        }
    }
    marked.sort();
    assert_eq!(uses(&app.run("lock --format json").json()), marked);
}

#[test]
fn typescript_is_followed_through_aliases_re_exports_instances_and_types() {
    let files: Files = &[
        ("tsconfig.json", "{/* ours */ \"compilerOptions\": {\"paths\": {\"@lib/*\": [\"src/lib/*\"]},},}"),
        ("packages/kit/package.json", r#"{"name": "@own/kit"}"#),
        ("packages/kit/src/index.ts", "export * from 'demo';\nexport function gone() {}"),
        ("src/lib/api.ts", "import { Client as Api } from 'demo';\nexport const api = new Api({ url: '' });"),
        (
            "src/main.ts",
            "import * as all from 'demo';
import type { Lost, Client } from 'demo'; // yes Lost
import { parse, gone, connect } from '@own/kit';
import { api } from '@lib/api';
all.gone(); // yes gone
gone();
parse('a');
parse('a', true); // yes parse
const { text, raw } = api.get('/'); // yes Reply.raw
api.old(); // no Client.old
new all.Client({
  url: '',
  proxies: [], // yes Client
});
class Service extends all.Client {
  constructor(private other: Client) { super({ url: '' }); }
  async stop(all: any) {
    all.gone();
    this.other.close(); // yes Client.close
    this.close(); // yes Client.close
    (await connect('')).close(); // yes Client.close
  }
}",
        ),
        (
            "src/View.vue",
            "<template>gone()</template>\n<script lang=\"ts\">\nimport { gone } from 'demo'; // yes gone\n</script>",
        ),
        // No type checker reads these, and an argument too many does no harm.
        ("tool.js", "const demo = require('demo');\ndemo.gone(); // yes gone\ndemo.parse('a', true); // maybe parse"),
        (
            "bin/run",
            "#!/usr/bin/env node\nconst load = createRequire(import.meta.url);\nload('demo').gone(); // yes gone",
        ),
        ("later.js", "import('demo').then((all) => all.gone()); // yes gone"),
        ("careful.js", "import * as all from 'demo';\nif (all.gone) all.gone(); // maybe gone"),
        ("other/package.json", "{}"),
        ("other/yarn.lock", ""),
        ("other/own.ts", "import { gone } from 'demo';"),
        (".gitignore", "built\n"),
        ("built/main.js", "import { gone } from 'demo';"),
    ];
    assert_marked(&typed(files), files);
}

#[test]
fn a_python_call_breaks_only_if_its_own_arguments_do() {
    let files: Files = &[
        ("app/__init__.py", "from .shared import client"),
        ("requirements/update.py", "print(1)"),
        ("app/hooks.py", "def stop(given):\n    given.close()  # yes Client.close"),
        (
            "app/start.py",
            "from . import client, hooks\nhooks.stop(client)\nimportlib.import_module('snake').gone()  # yes gone",
        ),
        ("app/snake.py", "def gone(): ..."),
        ("app/shared.py", "import snake as s\nclient = s.Client('u', proxy='p')"),
        (
            "app/main.py",
            "import snake
from snake import Client, send, tag
from app import client
from .snake import gone
Client('u')
Client('u', proxies={})  # yes Client
client.get('/', timeout=1)
client.get('/', 1)  # yes Client.get
client.get('/').raw()  # yes Reply.raw
send('b')  # yes send
send(*parts)
tag('a')  # maybe tag
snake.edited()  # no edited
snake.reworded()
gone()
try:
    from snake import gone as old  # maybe gone
except ImportError:
    old = None
def stop(other: 'Client | None', snake):
    other.close()  # yes Client.close
    snake.gone()
class Own(Client):
    def __init__(self):
        super().__init__('u', proxies={})  # yes Client.__init__
    def close(self): ...
Own().close()
Client(**options)  # maybe Client
mock.patch('snake.gone')  # yes gone
mock.patch.object(client, 'close')  # yes Client.close",
        ),
    ];
    assert_marked(&python(files), files);
}

#[test]
fn a_name_is_followed_into_the_package_that_it_is_re_exported_from() {
    let (app, files): (_, Files) =
        (App::new(), &[("a.ts", "import { parse } from 'outer';\nparse('a', true); // yes parse")]);
    for (version, types) in [("1.0.0", OLD_TYPES), ("2.0.0", NEW_TYPES)] {
        app.registry.publish("outer", version, &[("index.d.ts", "export * from 'inner';")]);
        app.registry.publish("inner", version, &[("index.d.ts", types)]);
    }
    let lock = |version| {
        let entry = json!({"version": version});
        json!({"lockfileVersion": 3, "packages": {"node_modules/outer": entry, "node_modules/inner": entry}})
            .to_string()
    };
    checkout(&app, "package-lock.json", [&lock("1.0.0"), &lock("2.0.0")], files);
    assert_marked(&app, files);
}

#[test]
fn a_file_gives_the_same_however_it_is_saved() {
    let code = "import snake\n\nsnake.gone('é')\n";
    let saved = format!("\u{feff}{}", code.replace('\n', "\r\n"));
    let app = python(&[("a.py", code), ("b.py", &saved)]);
    app.write("project/c.py", b"# coding: latin-1\nimport snake\nsnake.gone('\xe9')\n");
    let report = app.run("lock --format json").json();
    assert_eq!(uses(&report), ["a.py:3 yes gone", "b.py:3 yes gone", "c.py:3 yes gone"]);
    assert_eq!(report["packages"][0]["impact"][1]["code"], "snake.gone('é')");
}

#[test]
fn a_quoted_line_shows_no_password() {
    let app = python(&[("a.py", "import snake\nsnake.gone('https://me:hunter2@example.com', password='hunter2')")]);
    let code = app.run("lock --format json").json()["packages"][0]["impact"][0]["code"].take();
    assert_eq!(code, "snake.gone('https://me:…@example.com', password='…')");
}

#[test]
fn what_cannot_be_followed_is_never_called_unbroken() {
    let answer = |files: Files| {
        let report = python(files).run("lock --format json").json();
        format!("{} {} {}", report["compatibility"], report["packages"][0]["impact_unchecked"], report["unchecked"])
    };
    assert!(answer(&[("a.py", "import snake\nsnake.Client('u')")]).starts_with("\"no-known-break\" []"));
    assert!(
        answer(&[("a.py", "import snake\nuse(snake)")]).starts_with("\"not-checked\" [\"a.py:2: the module is handed")
    );
    assert!(answer(&[("a.py", "import snake\ndef (")]).starts_with("\"not-checked\" [\"a.py may import it"));
    let beside_a_broken_file = answer(&[("a.py", "def ("), ("b.py", "from snake import gone")]);
    assert!(
        beside_a_broken_file.starts_with("\"breaks\"") && beside_a_broken_file.contains("a.py (syntax error on line 1")
    );
}

#[test]
fn an_import_of_a_removed_package_breaks_unless_another_has_its_modules() {
    for (after, expected) in [("", vec!["a.py:1 yes null"]), ("fork==1.0\n", vec![])] {
        let app = App::new();
        ["pysnake", "fork"].iter().for_each(|name| upload(&app, name, "1.0", OLD_PYTHON));
        checkout(&app, "requirements.txt", ["pysnake==1.0\n", after], &[("a.py", "import snake\nimport os")]);
        assert_eq!(uses(&app.run("lock --format json").json()), expected);
    }
    let app = App::new();
    let nothing = json!({"lockfileVersion": 3, "packages": {}}).to_string();
    checkout(
        &app,
        "package-lock.json",
        [&pin("demo", "1.0.0"), &nothing],
        &[("a.js", "require('demo/sub'); require('demo2');")],
    );
    assert_eq!(uses(&app.run("lock --format json").json()), ["a.js:1 yes null"]);
}

#[test]
fn named_lockfiles_need_a_project_and_the_gate_takes_a_list() {
    let app = typed(&[("src/a.ts", "import { gone } from 'demo';")]);
    let named = "lock git:HEAD:package-lock.json package-lock.json";
    assert_eq!(app.run(&format!("{named} --format json")).json()["compatibility"], "not-checked");
    assert!(app.run(named).ok().contains("API changes"));
    assert_eq!(uses(&app.run(&format!("{named} --project src --format json")).json()), ["src/a.ts:1 yes gone"]);
    app.run(&format!("{named} --fail-on breaking")).fails_with("--project");
    app.run(&format!("{named} --project absent")).fails_with("no folder");
    assert_eq!(
        ["high", "breaking", "high,breaking"].map(|gate| app.run(&format!("lock --fail-on {gate}")).status),
        [0, 1, 1]
    );
}

#[test]
fn each_format_leads_with_the_answers_and_names_the_line() {
    let app = typed(&[("src/a.ts", "import { parse } from 'demo';\nparse('`@someone | <b>', true);")]);
    insta::assert_snapshot!("brief", app.run("lock").ok());
    insta::assert_snapshot!("comment", app.run("lock --format markdown").ok());
    let result = app.run("lock --format sarif").json()["runs"][0]["results"][0].take();
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("broken-use"), &json!("error")));
    assert_eq!((&place["artifactLocation"]["uri"], &place["region"]["startLine"]), (&json!("src/a.ts"), &json!(2)));
}

#[test]
fn open_shows_the_lines_on_this_machine_and_sends_or_stores_none() {
    let mut app = typed(&[("src/private.ts", "import { gone as ourSecretName } from 'demo';")]);
    app.set("BROWSER", "true");
    let (service, _) = receiver([]);
    service.reply("/api/v1/updates", [Reply::Body("application/json", br#"{"id": "a1"}"#.to_vec())]);
    app.run(&format!("lock --open --public-url {}", service.url)).ok();
    let sent = service.requests("").concat();
    assert!(sent.contains("lockfileVersion") && !sent.contains("ourSecretName") && !sent.contains("private"), "{sent}");

    let mut command = app.program(env!("CARGO_BIN_EXE_shipdiff"));
    let mut child = command.args(["lock", "--open"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let mut server = app.serve(&[]);
    // Dropping it ends the command, also if the test fails.
    let mut other = std::mem::replace(&mut server.child, child);
    other.kill().and_then(|()| other.wait()).unwrap();
    let page = || server.client.get(&url).send().unwrap().text().unwrap();
    eventually(|| page().contains("Your code"));
    assert!(page().contains("ourSecretName") && page().contains("Breaks in 1 place"));
    let stored = app.serve(&[]).text(&format!("/api/v1{}", &url[url.find("/updates/").unwrap()..]), 200);
    assert!(stored.contains("\"not-checked\"") && !stored.contains("ourSecretName") && !stored.contains("private.ts"));
}
