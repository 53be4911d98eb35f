//! How environment variables count as options.

use std::ffi::OsStr;

/// A variable that is set to nothing, as Compose leaves an optional one, counts as unset. An empty pager means none.
pub fn without_empty_variables(command: clap::Command) -> clap::Command {
    let is_empty = |name: &OsStr| name != "SHIPDIFF_PAGER" && std::env::var_os(name).is_some_and(|it| it.is_empty());
    let command = command.mut_args(|arg| if arg.get_env().is_some_and(is_empty) { arg.env(None) } else { arg });
    command.mut_subcommands(without_empty_variables)
}
