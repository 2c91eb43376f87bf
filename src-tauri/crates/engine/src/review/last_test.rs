//! The newest command that ran tests, and whether its result still speaks of the files.

use pidesk_history::History;
use pidesk_protocol::{
    changes::Since,
    review::{Comparison, TestRun},
};
use pidesk_record::session::GateFilter;

use crate::{Result, parts::Journal};

const COMMANDS_SEARCHED: u32 = 1_000;
const MAX_LINE_CHARS: usize = 200;
const RUNNERS: [&str; 18] = [
    "ava", "bats", "ctest", "jasmine", "jest", "mocha", "nose2", "nox", "phpunit", "prove",
    "py.test", "pytest", "rspec", "runtests", "tap", "tox", "unittest", "vitest",
];
/// Programs that run tests when asked for a task of that name.
const BUILDERS: [&str; 24] = [
    "bazel",
    "bun",
    "cargo",
    "composer",
    "deno",
    "dotnet",
    "go",
    "gradle",
    "gradlew",
    "hatch",
    "just",
    "make",
    "manage",
    "meson",
    "mix",
    "mvn",
    "mvnw",
    "ninja",
    "npm",
    "playwright",
    "pnpm",
    "rails",
    "rake",
    "yarn",
];
/// Words that only lead up to another program.
const WRAPPERS: [&str; 22] = [
    "bash", "bundle", "bunx", "command", "coverage", "env", "exec", "hatch", "nice", "node", "npx",
    "pdm", "pipenv", "pnpm", "poetry", "run", "sh", "time", "timeout", "uv", "uvx", "yarn",
];

pub(crate) fn last_test(journal: &Journal, history: &History) -> Result<Option<TestRun>> {
    let store = journal.store();
    let left_behind = store.entries().left_behind()?;
    for row in store.gates().log(&GateFilter::default(), COMMANDS_SEARCHED)? {
        if !row.ran || left_behind.iter().any(|stretch| stretch.contains(&row.seq)) {
            continue;
        }
        let Some(is_own_status) = tests_come_last(&row.check.command) else { continue };
        let Some(result) = store.entries().result_under(row.seq)? else { continue };
        let since = history.changes(Comparison::since(Since::Seq(result.call)), false)?;
        let printed = result.command_output().unwrap_or_default().lines();
        let last_line = printed.map(str::trim).rfind(|line| !line.is_empty()).unwrap_or_default();
        return Ok(Some(TestRun {
            step: result.call,
            command: row.check.command,
            status: result.status,
            exit_code: result.exit_code(),
            is_own_status,
            last_line: last_line.chars().take(MAX_LINE_CHARS).collect(),
            files_changed_since: since.files.len() as u64,
        }));
    }
    Ok(None)
}

/// `None` if `script` runs no tests.
fn tests_come_last(script: &str) -> Option<bool> {
    let commands = pidesk_gate::commands_in(script);
    commands.iter().rposition(|words| runs_tests(words)).map(|at| at + 1 == commands.len())
}

fn runs_tests(words: &[String]) -> bool {
    let has = |flags: &[&str]| words.iter().any(|word| flags.contains(&&**word));
    if has(&["--version", "--help", "--collect-only", "--no-run", "--list", "install", "add"]) {
        return false;
    }
    let is_operand = |word: &&String| {
        !word.contains('=')
            && !word.starts_with(|first: char| "-+".contains(first) || first.is_ascii_digit())
    };
    let mut operands =
        words.iter().filter(is_operand).map(|word| word.rsplit('/').next().unwrap_or(word));
    while let Some(word) = operands.next() {
        let name =
            [".py", ".sh", ".js"].iter().find_map(|it| word.strip_suffix(it)).unwrap_or(word);
        let is_test_script = (name != word || words[0].contains('/')) && is_named_test(name);
        let is_task = |task: &str| {
            is_named_test(task) || matches!((name, task), ("make", "check") | ("cargo", "nextest"))
        };
        if RUNNERS.contains(&name)
            || is_test_script
            || (name == "node" && has(&["--test"]))
            || (BUILDERS.contains(&name) && operands.clone().take(3).any(is_task))
        {
            return true;
        }
        if !WRAPPERS.contains(&name) && !name.starts_with("python") {
            break;
        }
    }
    false
}

/// As `test`, `test:unit` and `run_tests` are.
fn is_named_test(name: &str) -> bool {
    name.split(['_', '-', ':', '.']).any(|part| ["test", "tests"].contains(&part))
}

#[cfg(test)]
mod tests {
    use super::tests_come_last;

    #[test]
    fn tests_are_told_from_commands_that_only_name_them() {
        for script in [
            "pytest -q",
            "cd api && timeout 60 .venv/bin/python3 -m pytest tests 2>&1",
            "CI=1 npm run test:unit",
            "uv run pytest",
            "pnpm exec vitest run",
            "cargo +stable test --workspace",
            "cargo nextest run",
            "go test ./...",
            "make -j2 check",
            "node --test",
            "python manage.py test",
            "python3 test_prices.py",
            "./scripts/test",
        ] {
            assert_eq!(tests_come_last(script), Some(true), "{script}");
        }
        for script in ["pytest | tail -5", "npm test; git status", "go test || true"] {
            assert_eq!(tests_come_last(script), Some(false), "{script}");
        }
        for script in [
            "test -f a",
            "cat test_prices.py",
            "grep -r 'a|pytest' .",
            "cat > ci.sh <<END\npytest\nEND",
            "pytest --version",
            "cargo check",
            "npm install jest",
            "ls tests",
        ] {
            assert_eq!(tests_come_last(script), None, "{script}");
        }
    }
}
