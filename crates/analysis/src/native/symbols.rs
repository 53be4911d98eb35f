//! The imported functions that touch the world: those of POSIX, macOS, Windows, WASI, and the hosts of add-ons.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::kinds::EffectKind::{self, *};

const NAMES: [(EffectKind, &str); 7] = [
    (
        Process,
        "system popen fork vfork forkpty daemon clone execl execle execlp execv execve execveat execvp execvpe fexecve \
         posix_spawn posix_spawnp pidfd_spawn pidfd_spawnp wordexp ptrace process_vm_writev task_for_pid uv_spawn \
         OBJC_CLASS_$_NSTask AuthorizationExecuteWithPrivileges LSOpenCFURLRef CreateProcess CreateProcessAsUser \
         CreateProcessWithLogon CreateProcessWithToken NtCreateUserProcess ShellExecute ShellExecuteEx WinExec \
         CreateRemoteThread CreateRemoteThreadEx WriteProcessMemory CreateService wsystem wpopen spawnl spawnlp spawnv \
         spawnve spawnvp spawnvpe wspawnl wspawnlp wspawnv wspawnve wspawnvp wspawnvpe wexecv wexecve wexecvp \
         emscripten_system proc_spawn proc_exec",
    ),
    (
        Network,
        "socket connect connectx bind listen accept accept4 send sendto sendmsg sendmmsg getaddrinfo getaddrinfo_a \
         gethostbyname gethostbyname2 gethostbyname_r res_query res_nquery res_search res_send curl_easy_init \
         curl_easy_perform curl_multi_perform SSL_connect BIO_new_connect uv_tcp_connect uv_udp_send uv_getaddrinfo \
         OBJC_CLASS_$_NSURLSession OBJC_CLASS_$_NSURLConnection CFStreamCreatePairWithSocketToHost nw_connection_create \
         WSAStartup WSASocket WSAConnect WSAConnectByName WSASend WSASendTo GetAddrInfo GetAddrInfoEx DnsQuery_ \
         InternetOpen InternetOpenUrl InternetConnect HttpSendRequest WinHttpOpen WinHttpConnect WinHttpSendRequest \
         URLDownloadToFile URLOpenBlockingStream sock_open sock_connect sock_accept sock_send sock_send_to \
         emscripten_start_fetch emscripten_async_wget emscripten_websocket_new",
    ),
    (
        Eval,
        "mprotect pkey_mprotect memfd_create syscall vm_protect mach_vm_protect NSCreateObjectFileImageFromMemory \
         OBJC_CLASS_$_NSAppleScript VirtualProtect VirtualProtectEx VirtualAllocEx NtProtectVirtualMemory \
         napi_run_script PyRun_SimpleString PyRun_SimpleStringFlags PyRun_String PyRun_StringFlags PyRun_FileExFlags \
         PyRun_SimpleFileExFlags Py_CompileString Py_CompileStringExFlags PyEval_EvalCode PyImport_ExecCodeModule \
         PyMarshal_ReadObjectFromString emscripten_run_script emscripten_run_script_int emscripten_run_script_string \
         emscripten_async_run_script",
    ),
    (
        SecretRead,
        "SecItemCopyMatching SecKeychainFindGenericPassword SecKeychainFindInternetPassword CredRead CredEnumerate \
         CryptUnprotectData secret_password_lookup_sync getspnam environ NSGetEnviron GetEnvironmentStrings \
         uv_os_environ environ_get",
    ),
    (
        FileWrite,
        "creat unlink unlinkat remove rename renameat renameat2 rmdir mkdir mkdirat chmod fchmod fchmodat chown \
         symlink symlinkat link linkat truncate mkstemp uv_fs_write uv_fs_unlink uv_fs_chmod DeleteFile MoveFile \
         MoveFileEx CopyFile CopyFileEx ReplaceFile CreateDirectory RemoveDirectory CreateSymbolicLink \
         SetFileAttributes RegSetValueEx RegSetKeyValue wunlink wremove wrename path_unlink_file path_rename \
         path_symlink path_create_directory path_remove_directory",
    ),
    (NativeLoad, "dlopen dlmopen dlsym dlvsym uv_dlopen LoadLibrary LoadLibraryEx LdrLoadDll GetProcAddress dlopen_js"),
    (Environment, "getenv secure_getenv wgetenv GetEnvironmentVariable uv_os_getenv"),
];

/// The functions of JavaScript that a module's generated glue passes in under their own names.
const GLUE_NAMES: [(EffectKind, &str); 4] = [
    (Network, "fetch sendBeacon send connect request"),
    (Eval, "eval"),
    (Process, "exec execSync execFile execFileSync spawn spawnSync"),
    (FileWrite, "writeFile writeFileSync appendFileSync unlinkSync"),
];

/// A binary that imports one of a row can do what the others do. A new compiler often takes another.
const EQUIVALENTS: [&str; 9] = [
    "send sendto sendmsg sendmmsg WSASend WSASendTo",
    "accept accept4",
    "fork vfork clone",
    "execl execle execlp execv execve execveat execvp execvpe fexecve posix_spawn posix_spawnp pidfd_spawn pidfd_spawnp",
    "unlink unlinkat remove rmdir rename renameat renameat2",
    "mkdir mkdirat",
    "chmod fchmod fchmodat",
    "link linkat symlink symlinkat",
    "LoadLibrary LoadLibraryEx",
];

pub(super) fn are_equivalent(a: &str, b: &str) -> bool {
    let has = |row: &str, name: &str| row.split(' ').any(|known| known == name);
    EQUIVALENTS.iter().any(|row| has(row, a) && has(row, b))
}

static BY_NAME: LazyLock<HashMap<&str, EffectKind>> =
    LazyLock::new(|| NAMES.iter().flat_map(|(effect, names)| names.split(' ').map(|name| (name, *effect))).collect());

/// A symbol's effect, and the name that all its spellings share: `__res_query`, `_popen`, `CreateProcessW`,
/// `system$UNIX2003`, `creat64`.
pub(super) fn classify(symbol: &str) -> Option<(EffectKind, &'static str)> {
    let name = symbol.trim_start_matches('_');
    let plain = name.split(['$', '@']).next().unwrap_or(name);
    let spellings = [Some(name), Some(plain), plain.strip_suffix(['A', 'W']), plain.strip_suffix("64")];
    spellings.into_iter().flatten().find_map(|name| BY_NAME.get_key_value(name)).map(|(name, effect)| (*effect, *name))
}

pub(super) fn classify_wasm(import: &str) -> Option<(EffectKind, &'static str)> {
    let Some(glue) = import.strip_prefix("__wbg_") else {
        return classify(import.strip_prefix("__syscall_").unwrap_or(import));
    };
    let called = glue.split('_').next()?;
    GLUE_NAMES.iter().find_map(|(effect, names)| Some((*effect, names.split(' ').find(|name| *name == called)?)))
}
