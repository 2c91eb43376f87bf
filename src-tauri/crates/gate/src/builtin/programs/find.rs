//! Programs that list files. A listing is a pattern, such as `src/**/*.py`, that stands for them.

use super::wrappers::run_with;
use super::{Call, made_from};
use crate::builtin::loss::Reach;
use crate::builtin::options::Options;
use crate::builtin::shell::Shell;
use crate::builtin::text::{Origin, has_wildcard, listed, unknown};

/// Tests that pick out few files, or none that hold anything.
const NARROWING: &str = "-empty -inum -samefile -links -lname -ilname -xtype -user -group -uid -gid \
    -nouser -nogroup -perm -size -newer -cnewer -anewer";
const VALUED: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -type -xtype \
    -maxdepth -mindepth -inum -samefile -links -lname -ilname -user -group -uid -gid -perm -size \
    -newer -cnewer -anewer -mtime -ctime -atime -mmin -cmin -amin -regextype -printf -fstype";

/// The output of a program that prints these paths.
pub fn listing(paths: &[String]) -> String {
    paths.iter().map(|path| format!("{path}\n")).collect::<String>() + &Origin::LOCAL.hole() + "\n"
}

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    Some(match call.name {
        "find" | "gfind" | "bfs" => find(shell, call.args),
        "fd" | "fdfind" => fd(shell, call),
        "ls" => {
            let options = Options::parse(call.args, "-I -w --ignore");
            let entry = |path: &&str| match *path {
                "." | "./" if !options.has("-d") => "*".to_owned(),
                _ if has_wildcard(path) || options.has("-d") => (*path).to_owned(),
                _ => unknown(),
            };
            let operands = if options.operands.is_empty() { &["."][..] } else { &options.operands };
            match options.has("-l") {
                true => made_from(shell, call),
                false => listing(&operands.iter().map(entry).collect::<Vec<_>>()),
            }
        }
        _ => return None,
    })
}

/// What the tests so far select.
#[derive(Default)]
struct Selection<'a> {
    roots: Vec<&'a str>,
    names: Vec<String>,
    /// From `-path`: a folder that the files are under.
    under: Option<String>,
    shallow: bool,
    narrowed: bool,
    files_only: bool,
}

impl Selection<'_> {
    fn paths(&self, shell: &mut Shell) -> Vec<String> {
        let any = [if self.narrowed { unknown() } else { "*".to_owned() }];
        let names = if self.names.is_empty() || self.narrowed { &any[..] } else { &self.names };
        let between = match &self.under {
            Some(folder) => format!("/**/{folder}/"),
            None if self.shallow => "/".to_owned(),
            None => "/**/".to_owned(),
        };
        let mut paths = Vec::new();
        for root in &self.roots {
            for name in names {
                if !shell.spend(root.len() + between.len() + name.len() + 32) {
                    return paths;
                }
                // A root such as `*.php` names files, not folders.
                let is_files = name == "*" && root.rsplit('/').next().is_some_and(has_wildcard);
                paths.push(match is_files {
                    true => (*root).to_owned(),
                    false => format!("{}{between}{name}", root.trim_end_matches('/')),
                });
            }
        }
        paths
    }
}

/// The names that a regular expression such as `.*\.(c|h)$` ends in, one to a line.
pub fn name_from_regex(regex: &str) -> String {
    match regex.trim_end_matches('$').replace('\\', "").rsplit_once('.') {
        _ if listed(". .* .+ ^", regex) || regex.is_empty() => "*".to_owned(),
        Some(("" | ".*" | ".+" | "^.*" | ".*/.*", kinds)) => {
            let kinds = kinds.trim_matches(['(', ')']).split('|');
            kinds.map(|kind| format!("*.{kind}")).collect::<Vec<_>>().join("\n")
        }
        _ => unknown(),
    }
}

fn find(shell: &mut Shell, args: &[String]) -> String {
    let is_global = |arg: &&String| listed("-H -L -P -E -X -x -s -d -O1 -O2 -O3 --", arg);
    let mut rest = &args[args.iter().take_while(is_global).count()..];
    let mut selection = Selection::default();
    while let Some(root) = rest.first().filter(|arg| !arg.starts_with(['-', '(', '!'])) {
        selection.roots.extend(root.lines());
        rest = &rest[1..];
    }
    selection.roots.extend(selection.roots.is_empty().then_some("."));
    let (mut output, mut acted) = (String::new(), false);
    // Whether the next test is negated, and the same for each open bracket.
    let (mut negated, mut groups) = (false, vec![false]);
    while let Some(word) = rest.split_off_first() {
        let value = listed(VALUED, word).then(|| rest.split_off_first()).flatten();
        let value = value.map_or("", String::as_str);
        let excluded = std::mem::take(&mut negated) ^ (groups.last() == Some(&true));
        match word.as_str() {
            "!" | "-not" => negated = true,
            "(" => groups.push(excluded),
            ")" => drop(groups.pop()),
            "-delete" => {
                let reach = if selection.files_only { Reach::Files } else { Reach::Tree };
                selection.paths(shell).iter().for_each(|path| shell.destroy(path, reach));
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let end = rest.iter().position(|arg| arg == ";" || arg == "+");
                let command = rest.split_off(..end.unwrap_or(rest.len())).unwrap_or_default();
                for path in selection.paths(shell) {
                    output += &run_with(shell, command, "{}", &path);
                }
                acted = true;
                // A command that looks at each file is a test of it.
                selection.narrowed |= command.first().is_some_and(|c| listed("grep test cmp", c));
            }
            "-print" | "-print0" | "-printf" => {
                output += &listing(&selection.paths(shell));
                acted = true;
            }
            "-prune" if rest.first().is_some_and(|next| listed("-o -or )", next)) => {
                (selection.names, selection.under) = (Vec::new(), None);
            }
            "-maxdepth" => selection.shallow = listed("0 1", value),
            _ if excluded => {}
            "-name" | "-iname" => selection.names.push(value.to_owned()),
            "-regex" | "-iregex" => {
                selection.names.extend(name_from_regex(value).lines().map(str::to_owned))
            }
            "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                let path = value.trim_start_matches("./").trim_start_matches("*/");
                match path.strip_suffix("/*") {
                    Some(folder) => selection.under = Some(folder.to_owned()),
                    None => selection.names.push(path.to_owned()),
                }
            }
            "-type" => {
                selection.files_only = value == "f";
                selection.narrowed |= listed("l s p", value);
            }
            // Small files are most of a project, unless they are to be empty.
            "-size" if value.starts_with(['+', '-']) && !listed("-1 -1c -1k -1M", value) => {}
            test => selection.narrowed |= listed(NARROWING, test),
        }
    }
    if acted { output } else { listing(&selection.paths(shell)) }
}

fn fd(shell: &mut Shell, call: &Call) -> String {
    let at = call.args.iter().position(|arg| listed("-x -X --exec --exec-batch", arg));
    let (own, command) = call.args.split_at(at.unwrap_or(call.args.len()));
    let options = Options::parse(own, "-e -t -d -E --extension --type --max-depth --exclude");
    let mut selection = Selection::default();
    selection.roots.extend(options.operands.get(1..).filter(|r| !r.is_empty()).unwrap_or(&["."]));
    let pattern = options.operands.first().copied().unwrap_or_default();
    selection.names = match options.values("-e --extension") {
        _ if options.has("-g --glob") => vec![pattern.to_owned()],
        kinds if kinds.is_empty() || name_from_regex(pattern) != "*" => {
            vec![name_from_regex(pattern)]
        }
        kinds => kinds.iter().map(|kind| format!("*.{kind}")).collect(),
    };
    let paths = selection.paths(shell);
    let mut command = command.get(1..).unwrap_or_default().to_vec();
    if command.is_empty() {
        return listing(&paths);
    }
    command.extend((!command.concat().contains("{}")).then(|| "{}".to_owned()));
    paths.iter().map(|path| run_with(shell, &command, "{}", path)).collect()
}
