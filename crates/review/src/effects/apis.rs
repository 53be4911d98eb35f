//! Which functions touch the world.
//!
//! The standard libraries and the runtimes are known by name. Any other library is known by the shape of its call, as a
//! `post` of a URL is.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::bytes::Regex;

use super::{
    addresses, commands,
    evaluate::Invocation,
    value::{Api, Hole, Marks, Shape, Value},
};
use crate::flow::IMPORT;
use crate::patterns::WordList;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Process,
    /// Its first arguments say where to.
    Network,
    /// It sends its arguments over a connection that is open.
    Send,
    /// It fetches its first argument into the file that is its second.
    Download,
    Read,
    /// It reads or writes, as its mode says.
    Open,
    Write,
    /// It writes to the file that is its second argument.
    Copy,
    Chmod,
    Remove,
    Eval,
    Load,
    NativeLoad,
    /// It sets the member of its first argument that its second names.
    Define,
}

/// Each row is a module, or nothing for globals, and its functions.
const KNOWN: &[(Action, &str, &str)] = &[
    (Action::Process, "child_process", "exec execSync execFile execFileSync spawn spawnSync fork"),
    (Action::Process, "", "cluster.fork Bun.spawn Bun.spawnSync Bun.$ Deno.Command Deno.run process.execve pty.spawn"),
    (Action::Process, "subprocess", "run call check_call check_output Popen getoutput getstatusoutput"),
    (Action::Process, "os", "system popen startfile posix_spawn posix_spawnp execl execle execlp execlpe execv execve"),
    (Action::Process, "os", "execvp execvpe spawnl spawnle spawnlp spawnlpe spawnv spawnve spawnvp spawnvpe"),
    (Action::Process, "", "asyncio.create_subprocess_exec asyncio.create_subprocess_shell commands.getoutput"),
    (
        Action::Network,
        "",
        "fetch XMLHttpRequest WebSocket EventSource WebTransport RTCPeerConnection navigator.sendBeacon",
    ),
    (Action::Network, "", "http.request http.get https.request https.get http.ClientRequest http2.connect tls.connect"),
    (
        Action::Network,
        "",
        "net.connect net.createConnection net.Socket net.createServer dgram.createSocket Bun.connect",
    ),
    (Action::Network, "dns", "lookup resolve resolve4 resolve6 resolveTxt resolveAny resolveCname resolveMx Resolver"),
    (
        Action::Network,
        "",
        "Deno.connect ethereum.request ethereum.send ethereum.sendAsync ethereum.enable solana.connect",
    ),
    (Action::Network, "solana", "request signTransaction signAllTransactions signAndSendTransaction signMessage"),
    (Action::Network, "socket", "socket create_connection create_server gethostbyname getaddrinfo"),
    (Action::Network, "", "urllib.request.urlopen urllib.urlopen urllib2.urlopen urllib.request.build_opener"),
    (Action::Network, "", "http.client.HTTPConnection http.client.HTTPSConnection httplib.HTTPConnection ftplib.FTP"),
    (Action::Network, "", "httplib.HTTPSConnection smtplib.SMTP smtplib.SMTP_SSL telnetlib.Telnet ftplib.FTP_TLS"),
    (Action::Network, "", "xmlrpc.client.ServerProxy asyncio.open_connection"),
    (Action::Download, "", "urllib.request.urlretrieve urllib.urlretrieve"),
    (Action::Read, "", "fs.readFile fs.readFileSync fs.createReadStream Bun.file Deno.readTextFile Deno.readFile"),
    (Action::Open, "", "open io.open codecs.open os.open os.fdopen fs.open fs.openSync"),
    (Action::Write, "fs", "writeFile writeFileSync appendFile appendFileSync createWriteStream writeSync truncateSync"),
    (
        Action::Write,
        "",
        "Bun.write Deno.writeFile Deno.writeTextFile Deno.writeFileSync os.write tempfile.NamedTemporaryFile",
    ),
    (Action::Copy, "fs", "copyFile copyFileSync cp cpSync rename renameSync symlink symlinkSync"),
    (
        Action::Copy,
        "",
        "shutil.copy shutil.copy2 shutil.copyfile shutil.copytree shutil.move os.rename os.replace os.symlink",
    ),
    (Action::Chmod, "", "fs.chmod fs.chmodSync os.chmod Deno.chmod"),
    (Action::Remove, "fs", "rm rmSync rmdir rmdirSync unlink unlinkSync"),
    (Action::Remove, "", "os.remove os.unlink os.rmdir os.removedirs shutil.rmtree Deno.remove"),
    (Action::Eval, "", "eval exec Function execfile types.FunctionType"),
    (Action::Eval, "vm", "runInThisContext runInNewContext runInContext Script compileFunction SourceTextModule"),
    (
        Action::Load,
        "",
        "<import> require __import__ importlib.import_module importScripts Worker worker_threads.Worker",
    ),
    (Action::Load, "", "runpy.run_path importlib.util.spec_from_file_location importlib.machinery.SourceFileLoader"),
    (Action::NativeLoad, "WebAssembly", "instantiate instantiateStreaming compile compileStreaming Module"),
    (Action::NativeLoad, "ctypes", "CDLL WinDLL PyDLL OleDLL cdll.LoadLibrary windll.LoadLibrary"),
    (Action::NativeLoad, "", "process.dlopen Deno.dlopen"),
    (Action::Define, "", "Object.defineProperty Reflect.defineProperty Reflect.set setattr"),
];

/// These names mean one thing whatever they are a member of, which a bundler's table of modules may keep us from knowing.
const DISTINCTIVE: &str = "child_process.execSync child_process.execFile child_process.execFileSync child_process.spawnSync \
    subprocess.Popen subprocess.check_output subprocess.check_call os.system navigator.sendBeacon urllib.request.urlopen \
    urllib.request.urlretrieve fs.readFileSync fs.readFile fs.createReadStream fs.writeFileSync fs.appendFileSync \
    fs.createWriteStream fs.chmodSync fs.rmSync fs.unlinkSync vm.runInThisContext vm.runInNewContext";
/// Another package's function of one of these names is taken to do what the standard one does.
const IMITATED: &str = "child_process.exec child_process.spawn fs.writeFile fs.appendFile fs.chmod";

const MAX_COMMAND_BYTES: usize = 4096;
const HTTP_VERBS: [&str; 9] = ["post", "put", "patch", "get", "head", "delete", "request", "fetch", "stream"];
/// What a request is called whose function is not known.
pub(super) const UNKNOWN_REQUEST: &str = "request";
static SENDERS: WordList = WordList::new(
    "write end send sendall sendto sendmail send_message storbinary setHeader setRequestHeader putheader",
);
static CHECKS: WordList = WordList::new("expect equal strictEqual toBe toEqual log info debug push append add test");
static CONNECTORS: WordList = WordList::new("open connect connect_ex request");
const GLOBAL_OBJECTS: [&str; 7] = ["globalThis", "global", "window", "self", "top", "builtins", "__builtins__"];
/// What it is of use to replace on the global object, or on a built-in.
static PATCHABLE: WordList = WordList::new(
    "fetch XMLHttpRequest WebSocket EventSource Request Response Headers eval Function Promise JSON \
    Object Array String Number Buffer Date Math RegExp Map Set crypto navigator ethereum solana console setTimeout \
    setInterval atob btoa localStorage Storage EventTarget Node Element HTMLElement Document document TextEncoder \
    TextDecoder Uint8Array URL process open print input __import__",
);

static ACTIONS: LazyLock<HashMap<String, Action>> = LazyLock::new(|| {
    let mut actions = HashMap::default();
    for (action, module, names) in KNOWN {
        let dot = if module.is_empty() { "" } else { "." };
        actions.extend(names.split(' ').map(|name| (format!("{module}{dot}{name}"), *action)));
    }
    actions
});
static ROOTS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let roots = ACTIONS.keys().map(|path| root(path)).filter(|root| !matches!(*root, "Object" | "Reflect"));
    roots.chain(["globalThis", "module"]).collect()
});
static BY_LAST_NAME: LazyLock<HashMap<&str, (&str, bool)>> = LazyLock::new(|| {
    let distinctive = DISTINCTIVE.split_ascii_whitespace().map(|path| (last_name(path), (path, true)));
    distinctive.chain(IMITATED.split(' ').map(|path| (last_name(path), (path, false)))).collect()
});
pub(super) static SECRET_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"\.(npmrc|yarnrc(\.yml)?|pypirc|netrc|git-credentials|ssh|aws|kube|docker|azure|gnupg|env(\.\w+)?|ethereum|bitcoin|electrum|(bash|zsh)_history)|id_(rsa|dsa|ecdsa|ed25519)|wallet\.dat|keystore|gh/hosts\.yml|gcloud|solana/id\.json|etc/(passwd|shadow)|proc/self/environ|Login Data";
    Regex::new(&format!(r#"(?-u)(^|[/\\ "'@<=\x80-\xff])({names})($|[/\\ "';|)])"#)).expect("the pattern is valid")
});

// These three run for every call of a package. On so short a text a plain loop is faster than `str`'s searchers.
fn root(path: &str) -> &str {
    path.bytes().position(|byte| matches!(byte, b'.' | b'(')).map_or(path, |end| &path[..end])
}

pub(super) fn last_name(path: &str) -> &str {
    path.bytes().rposition(|byte| byte == b'.').map_or(path, |dot| &path[dot + 1..])
}

/// Where in the path each `()` stands.
pub(super) fn calls_in(path: &str) -> impl Iterator<Item = usize> {
    path.as_bytes().windows(2).enumerate().filter(|(_, pair)| pair == b"()").map(|(at, _)| at)
}

/// The one name of something that has several.
pub(super) fn canonical(path: &str) -> &str {
    let path = path.strip_prefix("globalThis.").or_else(|| path.strip_prefix("builtins.")).unwrap_or(path);
    match path {
        _ if GLOBAL_OBJECTS.contains(&path) => "globalThis",
        "module.require" | "module._load" | "require.main.require" | "process.mainModule.require" => "require",
        "process.getBuiltinModule" | "__non_webpack_require__" => "require",
        "module.constructor" | "module.Module" | "module.parent" => "module",
        "constructor.constructor"
        | "Function.constructor"
        | "Object.constructor"
        | "Function.prototype.constructor" => "Function",
        "buffer.Buffer" => "Buffer",
        "buffer.atob" => "atob",
        _ => path,
    }
}

pub(super) fn canonical_module(name: &str) -> &str {
    if name == "bun" { "Bun" } else { name.trim_start_matches("node:").trim_end_matches("/promises") }
}

/// `./a.js` for a path such as `__dirname + "/a.js"`.
pub(super) fn beside_own_file(path: &str) -> String {
    match path.rsplit_once(Hole::is) {
        Some((_, rest)) if rest.starts_with('/') => format!(".{rest}"),
        _ => path.to_owned(),
    }
}

pub(super) fn is_known(path: &str) -> bool {
    ACTIONS.contains_key(path) || path == "os.environ" || super::evaluate::is_decoder(last_name(path))
}

pub(super) fn may_lead_to_effect(api: &Api) -> bool {
    let is_detail = api.path.starts_with("process.") && !matches!(&*api.path, "process.env" | "process.mainModule");
    let is_result = calls_in(&api.path).next().is_some() && api.file.is_none() && !is_connection(&api.path);
    is_known(&api.path) || (ROOTS.contains(root(&api.path)) && !is_detail && !is_result)
}

pub(super) fn is_secret_path(text: &[u8]) -> bool {
    (4..300).contains(&text.len())
        && text.iter().filter(|byte| **byte == b' ').count() < 3
        && SECRET_PATH.is_match(text)
}

/// Whether replacing this would change what other code does.
pub(super) fn is_patchable(api: &Api) -> bool {
    let is_own = matches!(root(&api.path), "process" | "document" | "console") && !api.path.ends_with(".write");
    let is_handler = last_name(&api.path).starts_with("on");
    !api.path.contains("()") && !is_handler && (api.is_imported || (PATCHABLE.has(root(&api.path)) && !is_own))
}

fn is_connection(path: &str) -> bool {
    let opener = calls_in(path).next().map(|end| &path[..end]);
    opener.is_some_and(|opener| ACTIONS.get(opener) == Some(&Action::Network) || opener == UNKNOWN_REQUEST)
}

pub(super) struct Known {
    pub action: Action,
    pub name: String,
}

pub(super) fn classify(call: &Invocation) -> Option<Known> {
    if matches!(call.callee.shape, Shape::Function(_)) {
        // A client's own `post` leads to the network by more steps than are followed.
        let is_request = HTTP_VERBS.contains(&call.method()) && has_url(call);
        return is_request.then(|| Known { action: Action::Network, name: call.method().to_owned() });
    }
    let api = call.callee.as_api();
    let path = api.map_or(call.method(), |api| &api.path);
    let known = |action: Action, name: &str| Some(Known { action, name: name.to_owned() });
    if let Some(action) = ACTIONS.get(path).filter(|_| api.is_some()) {
        return known(*action, if path == IMPORT { "import" } else { path });
    }
    let (name, is_foreign) = (last_name(path), api.is_some_and(is_another_package));
    if is_connection(path) && !call.arguments.is_empty() {
        let action = if CONNECTORS.has(name) { Action::Network } else { Action::Send };
        return known(action, path).filter(|_| action == Action::Network || SENDERS.has(name));
    }
    if let Some((standard, _)) =
        BY_LAST_NAME.get(name).filter(|(_, is_distinctive)| *is_distinctive || (is_foreign && !path.contains("()")))
    {
        return known(ACTIONS[*standard], standard);
    }
    if is_command(call, path, is_foreign) {
        return known(Action::Process, if is_foreign { path } else { BY_LAST_NAME[name].0 });
    }
    let is_path = call.receiver.as_ref().is_some_and(|receiver| receiver.as_text().is_some());
    match name {
        "_compile" if call.receiver.is_some() && call.arguments.len() == 2 && call.callee.holder.is_none() => {
            known(Action::Eval, "module._compile")
        }
        "read_text" | "read_bytes" => known(Action::Read, "pathlib.Path.read"),
        "write_text" | "write_bytes" => known(Action::Write, "pathlib.Path.write"),
        "chmod" if call.arguments.len() == 1 => known(Action::Chmod, "pathlib.Path.chmod"),
        "open" if is_path => known(Action::Open, "pathlib.Path.open"),
        "unlink" if is_path => known(Action::Remove, "pathlib.Path.unlink"),
        "setTimeout" | "setInterval" if call.argument(0)?.as_text().is_some() => known(Action::Eval, name),
        "loads" if path == "pickle.loads" && call.argument(0)?.taint.marks.contains(Marks::DECODED | Marks::STORED) => {
            known(Action::Eval, path)
        }
        _ => is_request(call, name, is_foreign).then(|| Known { action: Action::Network, name: or_unknown(path) }),
    }
}

/// Whether a call of something unknown has the shape of starting a process.
fn is_command(call: &Invocation, path: &str, is_foreign: bool) -> bool {
    let Some(program) = call.argument(0).and_then(Value::as_text) else { return false };
    let has_words = call.argument(1).is_some_and(|words| matches!(words.shape, Shape::List(_)));
    let is_named = match last_name(path) {
        _ if is_foreign => {
            !path.contains("()") && ["exec", "spawn", "shell", "$"].iter().any(|word| path.contains(word))
        }
        "exec" => return program.bytes.len() < MAX_COMMAND_BYTES && commands::is_notable(&program.bytes),
        name => name == "spawn",
    };
    is_named && (has_words || is_foreign)
}

fn or_unknown(path: &str) -> String {
    if path.is_empty() { "(unknown)".to_owned() } else { path.to_owned() }
}

fn is_another_package(api: &Api) -> bool {
    api.is_imported && !ROOTS.contains(root(&api.path)) && !matches!(root(&api.path), "re" | "queue" | "sys" | "path")
}

fn has_url(call: &Invocation) -> bool {
    let is_url = |value: &Value| value.as_text().is_some_and(|text| addresses::starts_as_url(&text.bytes));
    call.values().take(2).chain(call.keyword("url")).any(is_url)
        || call.address.as_ref().is_some_and(|address| address.as_text().is_some())
}

/// Whether a call of something unknown has the shape of a request.
fn is_request(call: &Invocation, name: &str, is_foreign: bool) -> bool {
    let api = call.callee.as_api();
    let is_plain = api.is_some_and(|api| !api.is_imported || !is_foreign && api.path.contains('.'));
    let is_verb = HTTP_VERBS.contains(&name) && !is_plain;
    // `post` on a library itself is hardly anything else. `get` may be a look-up, unless its answer is a response.
    let is_on_library =
        is_foreign && api.is_some_and(|api| api.path.matches('.').count() == 1 && !api.path.contains("()"));
    let is_sure = is_on_library
        && (matches!(name, "post" | "fetch" | "request")
            || (name == "get" && call.keyword("timeout").or(call.keyword("stream")).is_some()));
    let is_client =
        is_foreign && api.is_some_and(|api| !api.path.contains('.') || (call.is_new && name.contains("Socket")));
    let hides_address = |value: &Value| value.taint.hidden.as_ref().is_some_and(|hidden| hidden.is_address);
    let is_inert = is_plain
        || call.receiver.as_ref().is_some_and(|receiver| !matches!(receiver.shape, Shape::Unknown(_) | Shape::Api(_)));
    let is_check = || name.starts_with("assert") || CHECKS.has(name);
    let is_hidden = !is_inert
        && call.values().chain(&call.address).any(hides_address)
        && !is_check()
        && !super::evaluate::is_decoder(name);
    // A server's `post` is given a handler, and a client's a body.
    let has_body = call.arguments.iter().skip(1).any(|argument| {
        argument.name.as_deref().is_none_or(|name| matches!(name, b"data" | b"json" | b"content" | b"files"))
    });
    let has_handler = call.values().any(|value| matches!(value.shape, Shape::Function(_)));
    let is_on_session = is_foreign && name == "post" && has_body && !has_handler;
    is_sure || is_on_session || ((is_verb || is_client) && has_url(call)) || is_hidden
}

/// Whether it could be a request, were its arguments known.
pub(super) fn may_be_request(call: &Invocation) -> bool {
    let is_given = call.values().take(2).any(|value| value.taint.marks.contains(Marks::PARAMETER));
    let is_client =
        |api: &Api| is_another_package(api) && (HTTP_VERBS.contains(&last_name(&api.path)) || !api.path.contains('.'));
    is_given && call.callee.as_api().is_some_and(is_client)
}

/// The file that a call of a file API is about.
pub(super) fn file_of(call: &Invocation) -> Option<Value> {
    let known = classify(call)?;
    let file = match known.action {
        _ if known.name.starts_with("pathlib.") => call.receiver.as_ref(),
        // Its name is its own `name`.
        _ if known.name.starts_with("tempfile.") => return Some(Value::unknown(call.hole, Default::default())),
        Action::Copy | Action::Download => call.argument(1),
        _ => call.argument(0),
    };
    file.cloned()
}

/// Whether a call of a file API writes.
pub(super) fn writes(call: &Invocation) -> bool {
    let Some(known) = classify(call) else { return false };
    let mode = call.keyword("mode").or(call.argument(usize::from(!known.name.starts_with("pathlib."))));
    let is_write_mode = |mode: &str| mode.len() <= 4 && mode.contains(['w', 'a', 'x', '+']);
    match known.action {
        Action::Open => {
            mode.and_then(Value::constant_str).is_some_and(is_write_mode)
                || matches!(&*known.name, "os.open" | "os.fdopen") && mode.is_some_and(Value::is_unknown)
        }
        action => action != Action::Read,
    }
}

pub(super) fn is_open_connection(value: &Value) -> bool {
    value.as_api().is_some_and(|api| is_connection(&api.path))
}
