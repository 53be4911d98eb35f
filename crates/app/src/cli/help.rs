//! The layout of every command's help: its examples, then its own options. The settings are only in the long help.

use clap::{Arg, Command};

const LAYOUT: &str = "{about-with-newline}\n{usage-heading} {usage}{after-help}\n\n{all-args}";
const EXIT_STATUS: &str = "\n\nExit status: 0 done, 1 --fail-on was met, 2 error.";

/// `path` is what is typed between the program's name and the command's arguments.
pub fn laid_out(command: Command, path: &str) -> Command {
    let heading = command.get_styles().get_header();
    let mut text = format!("{heading}Examples:{heading:#}");
    for example in examples(path) {
        text += &format!("\n  shipdiff {example}");
    }
    if path.is_empty() {
        text += EXIT_STATUS;
    }
    command.help_template(LAYOUT).after_help(text).mut_args(with_details_in_long_help).mut_subcommands(|below| {
        let path = format!("{path} {}", below.get_name());
        laid_out(below, path.trim_start())
    })
}

fn with_details_in_long_help(mut arg: Arg) -> Arg {
    if matches!(arg.get_id().as_str(), "color" | "pager" | "no_pager") {
        arg = arg.help_heading("Terminal");
    }
    if let Some(variable) = arg.get_env() {
        let help = arg.get_help().map(|help| format!("{help} ")).unwrap_or_default();
        let help = format!("{help}[env: {}]", variable.display());
        arg = arg.long_help(help).hide_env(true);
    }
    // Only groups of settings have headings.
    let is_setting = arg.get_help_heading().is_some();
    arg.hide_short_help(is_setting)
}

fn examples(path: &str) -> &'static [&'static str] {
    match path {
        "" => &["diff express@4.18.2 4.19.2", "lock --base main"],
        "diff" => &["diff express@4.18.2 4.19.2", "diff pypi:httpx@0.27.2 0.28.0 --depth code -- httpx/_client.py"],
        "api" => &["api pypi:httpx@0.27.2 0.28.0", "api my-package@prev . --packed --fail-on version"],
        "log" => {
            &["log axios@1.7.0..1.9.0 -- lib/core/buildFullPath.js", "log pypi:httpx --name Client.request --patch"]
        }
        "source" => &["source express@4.19.2", "source pypi:six@1.16.0 --repo ../six"],
        "lock" => {
            &["lock --base main --fail-on high,breaking", "lock old/uv.lock uv.lock --platform linux-x64 --python 3.11"]
        }
        "outdated" => &["outdated", "outdated zod httpx@0.28"],
        "accept" => &[
            "accept --base main --policy shipdiff-policy.toml --reason 'It only prints a message'",
            "accept --policy shipdiff-policy.toml --prune",
        ],
        "serve" => &["serve", "serve --listen 0.0.0.0:8080 --public --public-url https://diff.example.com"],
        "mcp" => &["mcp", "mcp --root ../app --policy ../app/shipdiff-policy.toml"],
        "watch" => &["watch add express", "watch events --state open"],
        "watch add" => {
            &["watch add express --receiver security --min-severity medium", "watch add '@acme/*' --schedule 30s"]
        }
        "watch import" => &["watch import package-lock.json", "watch import uv.lock --slack https://example.com/hook"],
        "watch list" => &["watch list", "watch list --removed"],
        "watch edit" => &["watch edit express --schedule 1m", "watch edit --all --min-severity high"],
        "watch pause" => &["watch pause express", "watch pause --filter @acme/"],
        "watch resume" => &["watch resume express", "watch resume --all"],
        "watch remove" => &["watch remove express pypi:flask", "watch remove --filter @acme/"],
        "watch restore" => &["watch restore express", "watch restore --all"],
        "watch events" => &["watch events --state open --min-severity high", "watch events --name express --since 7d"],
        "watch resolve" => {
            &["watch resolve 41 --note 'The hook only prints a message'", "watch resolve --all --name '@acme/*'"]
        }
        "watch reopen" => &["watch reopen 41", "watch reopen 41 42"],
        "watch deliveries" => &["watch deliveries", "watch deliveries --format json"],
        "watch redeliver" => &["watch redeliver --receiver security", "watch redeliver --all"],
        "watch dismiss" => &["watch dismiss 7"],
        "watch run" => &["watch run", "watch run --once"],
        "receiver" => &["receiver add security --url https://example.com/hook", "receiver attach security --all"],
        "receiver add" => &[
            "receiver add security --url https://example.com/hook",
            "receiver add chat --kind slack --url https://example.com/slack",
        ],
        "receiver list" => &["receiver list", "receiver list --format json"],
        "receiver edit" => {
            &["receiver edit security --url https://example.com/new", "receiver edit security --new-secret"]
        }
        "receiver test" => &["receiver test security"],
        "receiver enable" => &["receiver enable security"],
        "receiver disable" => &["receiver disable security"],
        "receiver attach" => &["receiver attach security express", "receiver attach security --all"],
        "receiver detach" => &["receiver detach security express", "receiver detach security --all"],
        "receiver remove" => &["receiver remove security"],
        "cache" => &["cache clean"],
        "cache clean" => &["cache clean", "cache clean --data-dir /srv/shipdiff"],
        "backup" => &["backup /backups/monday", "backup /backups/monday --data-dir /srv/shipdiff"],
        "restore" => {
            &["restore /backups/monday", "restore /backups/monday --database-url postgres://db.example.com/shipdiff"]
        }
        "ready" => &["ready", "ready --listen 127.0.0.1:9000"],
        "completions" => &["completions bash", "completions zsh"],
        _ => &[],
    }
}
