//! The functions that are known by name.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use shipdiff_syntax::{module::Loader, patterns::WordList};

use super::{
    names::{Api, calls_in, last_name, root},
    signature::{Action, Role, Signature},
};
use crate::decoders::is_decoder;

pub const LINE: Signature = Signature::new(Action::Process, &[Role::Command]);
pub const PROGRAM_AND_WORDS: Signature = Signature::new(Action::Process, &[Role::Command, Role::Word]);
const WORDS: Signature = LINE.and_rest(Role::Word);
const MODE_AND_WORDS: Signature = Signature::new(Action::Process, &[Role::Other, Role::Command]).and_rest(Role::Word);
const FORK: Signature = Signature::new(Action::Process, &[Role::Script, Role::Word]);
pub const REQUEST: Signature = Signature::new(Action::Network, &[]);
pub const SEND: Signature = Signature::new(Action::Send, &[]);
const DOWNLOAD: Signature = Signature::new(Action::Download, &[Role::Other, Role::Path]);
const READ: Signature = Signature::new(Action::Read, &[Role::Path]);
const READ_RESOURCE: Signature = Signature::new(Action::Read, &[Role::Other, Role::Path]);
const OPEN: Signature = Signature::new(Action::Open, &[Role::Path, Role::Mode]);
const OPEN_WITH_FLAGS: Signature = Signature::new(Action::Open, &[Role::Path, Role::Flags]);
const WRITE: Signature = Signature::new(Action::Write, &[Role::Path]).and_rest(Role::Data);
const CHANGE: Signature = Signature::new(Action::Write, &[Role::Path]);
const COPY: Signature = Signature::new(Action::Write, &[Role::Other, Role::Path]);
const MAKE_UNNAMED: Signature = Signature::new(Action::Write, &[]);
const CHMOD: Signature = Signature::new(Action::Chmod, &[Role::Path]);
pub const EVAL: Signature = Signature::new(Action::Eval, &[Role::Code]);
const EVAL_LAST: Signature = EVAL.and_rest(Role::Code);
const EVAL_FILE: Signature = Signature::new(Action::Eval, &[Role::Script]);
const IMPORT: Signature = Signature::new(Action::Import, &[Role::Module]);
pub const REQUIRE: Signature = Signature::new(Action::Require, &[Role::Module]);
const LOAD_FILE: Signature = Signature::new(Action::Import, &[Role::Script]);
const LOAD_FILE_AS: Signature = Signature::new(Action::Import, &[Role::Other, Role::Script]);
const WORKER: Signature = Signature::new(Action::Worker, &[Role::Script]);
const NATIVE_LOAD: Signature = Signature::new(Action::NativeLoad, &[]);
const DEFINE: Signature = Signature::new(Action::Define, &[]);

/// Each row is a module, or nothing for globals, and its functions.
const FUNCTIONS: &[(Signature, &str, &str)] = &[
    (LINE, "child_process", "exec execSync"),
    (PROGRAM_AND_WORDS, "child_process", "execFile execFileSync spawn spawnSync"),
    (FORK, "child_process", "fork"),
    (
        PROGRAM_AND_WORDS,
        "",
        "cluster.fork Bun.spawn Bun.spawnSync Bun.$ Deno.Command Deno.run process.execve pty.spawn",
    ),
    (LINE, "subprocess", "run call check_call check_output Popen getoutput getstatusoutput"),
    (LINE, "", "os.system os.popen os.startfile asyncio.create_subprocess_shell commands.getoutput"),
    (LINE, "", "posix.system nt.system"),
    (PROGRAM_AND_WORDS, "os", "posix_spawn posix_spawnp execv execve execvp execvpe"),
    (WORDS, "", "os.execl os.execle os.execlp os.execlpe asyncio.create_subprocess_exec"),
    (MODE_AND_WORDS, "os", "spawnl spawnle spawnlp spawnlpe spawnv spawnve spawnvp spawnvpe"),
    (REQUEST, "", "fetch XMLHttpRequest WebSocket EventSource WebTransport RTCPeerConnection navigator.sendBeacon"),
    (REQUEST, "", "http.request http.get https.request https.get http.ClientRequest http2.connect tls.connect"),
    (REQUEST, "", "net.connect net.createConnection net.Socket net.createServer dgram.createSocket Bun.connect"),
    (REQUEST, "dns", "lookup resolve resolve4 resolve6 resolveTxt resolveAny resolveCname resolveMx Resolver"),
    (REQUEST, "", "Deno.connect ethereum.request ethereum.send ethereum.sendAsync ethereum.enable solana.connect"),
    (REQUEST, "solana", "request signTransaction signAllTransactions signAndSendTransaction signMessage"),
    (REQUEST, "socket", "socket create_connection create_server gethostbyname getaddrinfo"),
    (REQUEST, "", "urllib.request.urlopen urllib.urlopen urllib2.urlopen urllib.request.build_opener"),
    (REQUEST, "", "http.client.HTTPConnection http.client.HTTPSConnection httplib.HTTPConnection ftplib.FTP"),
    (REQUEST, "", "httplib.HTTPSConnection smtplib.SMTP smtplib.SMTP_SSL telnetlib.Telnet ftplib.FTP_TLS"),
    (REQUEST, "", "xmlrpc.client.ServerProxy asyncio.open_connection"),
    (DOWNLOAD, "", "urllib.request.urlretrieve urllib.urlretrieve"),
    (READ, "", "fs.readFile fs.readFileSync fs.createReadStream Bun.file Deno.readTextFile Deno.readFile"),
    (READ_RESOURCE, "importlib.resources", "read_binary open_text open_binary"),
    (READ_RESOURCE, "", "pkgutil.get_data pkg_resources.resource_string"),
    (OPEN, "", "open io.open codecs.open fs.open fs.openSync"),
    (OPEN_WITH_FLAGS, "os", "open fdopen"),
    (WRITE, "fs", "writeFile writeFileSync appendFile appendFileSync writeSync"),
    (WRITE, "", "Bun.write Deno.writeFile Deno.writeTextFile Deno.writeFileSync os.write"),
    (CHANGE, "fs", "createWriteStream truncateSync rm rmSync rmdir rmdirSync unlink unlinkSync"),
    (CHANGE, "", "os.remove os.unlink os.rmdir os.removedirs shutil.rmtree Deno.remove"),
    (COPY, "fs", "copyFile copyFileSync cp cpSync rename renameSync symlink symlinkSync"),
    (COPY, "", "shutil.copy shutil.copy2 shutil.copyfile shutil.copytree shutil.move os.rename os.replace os.symlink"),
    (MAKE_UNNAMED, "tempfile", "NamedTemporaryFile"),
    (CHMOD, "", "fs.chmod fs.chmodSync os.chmod Deno.chmod"),
    (EVAL, "", "eval exec types.FunctionType"),
    (EVAL, "vm", "runInThisContext runInNewContext runInContext Script compileFunction SourceTextModule"),
    (EVAL_LAST, "", "Function"),
    (EVAL_FILE, "", "execfile"),
    (IMPORT, "", "<import> __import__ importlib.import_module importScripts"),
    (REQUIRE, "", "require process.getBuiltinModule"),
    (LOAD_FILE, "runpy", "run_path"),
    (LOAD_FILE_AS, "", "importlib.util.spec_from_file_location importlib.machinery.SourceFileLoader imp.load_source"),
    (WORKER, "", "Worker worker_threads.Worker"),
    (NATIVE_LOAD, "WebAssembly", "instantiate instantiateStreaming compile compileStreaming Module"),
    (NATIVE_LOAD, "ctypes", "CDLL WinDLL PyDLL OleDLL cdll.LoadLibrary windll.LoadLibrary"),
    (NATIVE_LOAD, "", "process.dlopen Deno.dlopen"),
    (DEFINE, "", "Object.defineProperty Reflect.defineProperty Reflect.set setattr"),
];

/// These names mean one thing whatever they are a member of, which a bundler's table of modules may keep us from knowing.
const DISTINCTIVE: &str = "child_process.execSync child_process.execFile child_process.execFileSync child_process.spawnSync \
    subprocess.Popen subprocess.check_output subprocess.check_call navigator.sendBeacon urllib.request.urlopen \
    urllib.request.urlretrieve fs.readFileSync fs.readFile fs.createReadStream fs.writeFileSync fs.appendFileSync \
    fs.createWriteStream fs.chmodSync fs.rmSync fs.unlinkSync vm.runInThisContext vm.runInNewContext";
/// Another package's function of one of these names is taken to do what the standard one does.
const IMITATED: &str = "child_process.exec child_process.spawn fs.writeFile fs.appendFile fs.chmod";

pub const HTTP_VERBS: [&str; 9] = ["post", "put", "patch", "get", "head", "delete", "request", "fetch", "stream"];
/// What a request is called whose function is not known.
pub const UNKNOWN_REQUEST: &str = "request";
/// What it is of use to replace on the global object, or on a built-in.
static PATCHABLE: WordList = WordList::new(
    "fetch XMLHttpRequest WebSocket EventSource Request Response Headers eval Function Promise JSON \
    Object Array String Number Buffer Date Math RegExp Map Set crypto navigator ethereum solana console setTimeout \
    setInterval atob btoa localStorage Storage EventTarget Node Element HTMLElement Document document TextEncoder \
    TextDecoder Uint8Array URL process open print input __import__",
);

pub static SIGNATURES: LazyLock<HashMap<String, Signature>> = LazyLock::new(|| functions().collect());
static ROOTS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let roots = SIGNATURES.keys().map(|path| root(path)).filter(|root| !matches!(*root, "Object" | "Reflect"));
    roots.chain(["globalThis", "module"]).collect()
});
static NAMESAKES: LazyLock<HashMap<&str, Namesake>> = LazyLock::new(|| {
    let namesake =
        |path, is_distinctive| (last_name(path), Namesake { path, signature: SIGNATURES[path], is_distinctive });
    let distinctive = DISTINCTIVE.split_ascii_whitespace().map(|path| namesake(path, true));
    distinctive.chain(IMITATED.split(' ').map(|path| namesake(path, false))).collect()
});
static FILE_USERS: LazyLock<HashMap<String, Signature>> = LazyLock::new(|| {
    let uses_a_file = |signature: &Signature| {
        matches!(signature.action, Action::Read | Action::Open)
            || [Role::Script, Role::Module, Role::Word].iter().any(|role| signature.has(*role))
    };
    let mut by_last_name = HashMap::default();
    for (path, signature) in functions().filter(|(_, signature)| uses_a_file(signature)) {
        by_last_name.entry(last_name(&path).to_owned()).or_insert(signature);
    }
    by_last_name
});

/// Every function with its whole name, in the table's order.
pub fn functions() -> impl Iterator<Item = (String, Signature)> {
    FUNCTIONS.iter().flat_map(|(signature, module, names)| {
        let dot = if module.is_empty() { "" } else { "." };
        names.split(' ').map(move |name| (format!("{module}{dot}{name}"), *signature))
    })
}

pub fn signature_of(path: &str) -> Option<Signature> {
    SIGNATURES.get(path).copied()
}

/// A standard function whose last name another has too.
pub struct Namesake {
    pub path: &'static str,
    pub signature: Signature,
    pub is_distinctive: bool,
}

pub fn namesake_of(name: &str) -> Option<&'static Namesake> {
    NAMESAKES.get(name)
}

/// A method of Python's paths, with the name that it is reported by.
pub fn path_method(name: &str) -> Option<(&'static str, Signature)> {
    let (api, signature) = match name {
        "read_text" | "read_bytes" => ("pathlib.Path.read", Signature::new(Action::Read, &[])),
        "write_text" | "write_bytes" => ("pathlib.Path.write", Signature::new(Action::Write, &[]).and_rest(Role::Data)),
        "chmod" => ("pathlib.Path.chmod", Signature::new(Action::Chmod, &[])),
        "open" => ("pathlib.Path.open", Signature::new(Action::Open, &[Role::Mode])),
        "unlink" => ("pathlib.Path.unlink", Signature::new(Action::Write, &[])),
        _ => return None,
    };
    Some((api, signature.on(Role::Path)))
}

/// What a function of this last name may do with a file. A wrong guess only makes a needless edge of the graph.
pub fn file_user_named(name: &str) -> Option<Signature> {
    let as_method = || path_method(name).map(|(_, signature)| signature).filter(|found| found.action == Action::Read);
    FILE_USERS.get(name).copied().or_else(as_method)
}

pub fn is_known(path: &str) -> bool {
    SIGNATURES.contains_key(path) || path == "os.environ" || is_decoder(last_name(path))
}

pub fn may_lead_to_effect(api: &Api) -> bool {
    let is_detail = api.path.starts_with("process.") && !matches!(&*api.path, "process.env" | "process.mainModule");
    let is_result = calls_in(&api.path).next().is_some() && api.file.is_none() && !is_connection(&api.path);
    is_known(&api.path) || (ROOTS.contains(root(&api.path)) && !is_detail && !is_result)
}

/// Whether replacing this would change what other code does.
pub fn is_patchable(api: &Api) -> bool {
    let is_own = matches!(root(&api.path), "process" | "document" | "console") && !api.path.ends_with(".write");
    let is_handler = last_name(&api.path).starts_with("on");
    !api.path.contains("()") && !is_handler && (api.is_imported || (PATCHABLE.has(root(&api.path)) && !is_own))
}

/// Whether it is a function that reaches the network, or a member of one.
pub fn is_network_api(path: &str) -> bool {
    let reaches = |name: &str| signature_of(name).is_some_and(|signature| signature.action == Action::Network);
    reaches(path) || reaches(root(path)) || matches!(root(path), "ethereum" | "solana" | "navigator" | "Response")
}

pub fn is_connection(path: &str) -> bool {
    let Some(opener) = calls_in(path).next().map(|end| &path[..end]) else { return false };
    opener == UNKNOWN_REQUEST || signature_of(opener).is_some_and(|signature| signature.action == Action::Network)
}

pub fn is_another_package(api: &Api) -> bool {
    api.is_imported && !ROOTS.contains(root(&api.path)) && !matches!(root(&api.path), "re" | "queue" | "sys" | "path")
}

/// What a function does with the whole environment.
#[derive(Clone, Copy, PartialEq)]
pub enum EnvironmentUse {
    /// It gives the one variable that its argument names.
    LooksUp,
    /// It only copies an object or asks about it, and so reads nothing yet.
    Copies,
    /// It makes a text of all that it is given.
    Serializes,
    Unknown,
}

pub fn environment_use(path: &str) -> EnvironmentUse {
    match path {
        "os.getenv" | "Deno.env.get" => EnvironmentUse::LooksUp,
        "Object.assign" | "dict" | "isinstance" | "len" | "hasattr" | "getattr" | "Reflect.get" => {
            EnvironmentUse::Copies
        }
        _ if path.ends_with("hasOwnProperty") => EnvironmentUse::Copies,
        _ if path.ends_with("stringify") || path.ends_with("dumps") => EnvironmentUse::Serializes,
        _ => EnvironmentUse::Unknown,
    }
}

/// The modules all of whose functions are for one thing.
pub fn single_purpose_modules(loader: Loader) -> &'static [(Action, &'static str)] {
    match loader {
        Loader::Python => &[
            (Action::Process, "subprocess pty"),
            (
                Action::Network,
                "socket urllib.request urllib2 http.client httplib ftplib smtplib telnetlib xmlrpc.client",
            ),
        ],
        _ => &[
            (Action::Process, "child_process cluster"),
            (Action::Network, "http https http2 net tls dgram dns"),
            (Action::Eval, "vm"),
        ],
    }
}

/// Whether a member of such a module is a table or a test, which reaches nothing.
pub fn is_inert(member: &str) -> bool {
    static NAMES: WordList = WordList::new(
        "isIP isIPv4 isIPv6 isContext validateHeaderName validateHeaderValue gethostname inet_aton inet_ntoa inet_pton \
        inet_ntop htons htonl ntohs ntohl has_ipv6 error timeout gaierror herror responses HTTPException \
        IncompleteRead pathname2url url2pathname getproxies parse_http_list list2cmdline CalledProcessError \
        SubprocessError TimeoutExpired CompletedProcess",
    );
    NAMES.has(member)
        || ["AF_", "SOCK_", "STATUS_CODES", "METHODS", "PIPE"].iter().any(|start| member.starts_with(start))
}
