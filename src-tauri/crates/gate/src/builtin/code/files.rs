//! Calls that read, write, list and remove files.

use super::Dialect;
use super::calls::Invocation;
use super::reader::Reader;
use super::value::Value;
use crate::builtin::loss::Reach;
use crate::builtin::paths::HOME;
use crate::builtin::programs::change_permissions;
use crate::builtin::rules::Effect;
use crate::builtin::secrets::is_secrets_file;
use crate::builtin::text::{Origin, has_wildcard, is_known, unknown};

impl Reader<'_, '_> {
    pub fn files(&mut self, call: &Invocation) -> Option<Value> {
        const FILE_MODULES: &str = "os fs fse fs-extra promises Deno File FileUtils Dir file";
        const MOVERS: &str = "os shutil fs fse File FileUtils";
        let (path, second) = (call.target(), call.positional().nth(1));
        let is_flat = matches!(self.dialect, Dialect::Python | Dialect::Perl | Dialect::Ruby);
        match call.method {
            "rmtree"
            | "rm_rf"
            | "rm_r"
            | "remove_tree"
            | "remove_dir"
            | "remove_entry"
            | "remove_entry_secure"
            | "removeSync"
            | "emptyDir"
            | "emptyDirSync"
            | "rimraf"
            | "rimrafSync"
            | "rmSync"
            | "rmdirSync"
            | "send2trash" => {
                self.shell.destroy(&path.text(), Reach::Tree);
            }
            "sync" if call.is_of("rimraf del") => self.shell.destroy(&path.text(), Reach::Tree),
            "unlink" | "unlinkSync" | "rm_f" if self.dialect != Dialect::Plain => {
                self.shell.destroy(&path.text(), Reach::Files);
            }
            "rm" | "remove" | "rmdir" | "delete" | "unlink" if call.is_bare_or_of(FILE_MODULES) => {
                let reach = if is_flat { Reach::Files } else { Reach::Tree };
                self.shell.destroy(&path.text(), reach);
            }
            "open" | "fopen" if second.is_some_and(|mode| mode.text().starts_with(['w', 'a'])) => {
                if second?.text().starts_with('w') && is_secrets_file(&path.text()) {
                    self.shell.judge_writing_anew(&path.text(), "");
                }
                // It is usually rewritten from what it held, so that still counts as its content.
                let old = self.shell.read(&path.text());
                let content = if is_known(&old) { Origin::LOCAL.hole() } else { old };
                self.shell.write(&path.text(), &content, second?.text().starts_with('a'));
                return Some(Value { file: Some(path.text()), ..unknown().into() });
            }
            "write" | "puts" | "writelines" if call.receiver.file.is_some() => {
                self.shell.write(call.receiver.file.as_ref()?, &path.text(), true);
            }
            "write_text" | "write_bytes" => self.overwrite(call.receiver, path),
            "writeFileSync" | "writeFile" | "writeTextFile" | "file_put_contents" => {
                self.overwrite(path, second?);
            }
            "write" if call.is_of("File IO") => self.overwrite(path, second?),
            "truncate" | "truncateSync" if call.is_bare_or_of(FILE_MODULES) => {
                self.shell.write(&path.text(), "", false);
            }
            "chmod" | "chmod_R" | "chmodSync" => {
                let mode = second?.name.replace("0o", "");
                change_permissions(self.shell, &mode, &path.text(), call.method == "chmod_R");
            }
            "mkdir" | "makedirs" | "mkdirSync" | "mkdir_p" => {
                self.run_on("mkdir", [path.texts.first()?])
            }
            "rename" | "replace" | "move" | "renameSync" | "mv" if call.is_of(MOVERS) => {
                self.copy("mv", path, second?)
            }
            "rename" if second.is_none() => self.copy("mv", call.receiver, path),
            "copy" | "copy2" | "copyfile" | "copyFileSync" | "cp" if call.is_of(MOVERS) => {
                self.copy("cp", path, second?)
            }
            // A workbook is written whole, without its other sheets.
            "to_excel" | "ExcelWriter"
                if call.keyword("mode").is_none() && self.shell.is_at_risk(&path.text(), false) =>
            {
                self.shell.note_on(Effect::ReplaceFile, &[self.shell.resolve(&path.text())]);
            }
            "chdir" | "setwd" => self.shell.change_directory(&path.text()),
            "read_text" | "read_bytes" => return Some(self.read(call.receiver)),
            "open" | "fopen" | "readFileSync" | "readFile" | "createReadStream"
            | "readTextFile" | "file_get_contents" | "read_csv" | "readLines" | "slurp" => {
                return Some(self.read(path));
            }
            "read" | "binread" | "readlines" if call.is_of("File IO") => {
                return Some(self.read(path));
            }
            _ => return self.paths(call),
        }
        Some(unknown().into())
    }

    /// A file that is opened for reading and for writing, with nothing between, is empty when it is read.
    pub fn judge_opening(&mut self, call: &Invocation) {
        let earlier = self.just_opened.take();
        let mode =
            call.positional().nth(1).or(call.keyword("mode")).map(Value::text).unwrap_or_default();
        if call.method != "open" || !call.owner.is_empty() || mode.starts_with('a') {
            return;
        }
        let (path, empties) = (call.target().text(), mode.starts_with('w'));
        if earlier == Some((path.clone(), !empties))
            && self.shell.is_at_risk(&path, !self.shell.is_in_test())
        {
            self.shell.note_on(Effect::EmptyOwnInput, &[self.shell.resolve(&path)]);
        }
        self.just_opened = Some((path, empties));
    }

    /// Where either has several values, it is not known which go together.
    fn copy(&mut self, program: &str, source: &Value, target: &Value) {
        let [target] = &target.texts[..] else { return };
        for source in &source.texts {
            // The real matches would not be in the target, so a pattern takes two turns.
            for _ in 0..=usize::from(has_wildcard(source)) {
                self.run_on(program, [source, target]);
            }
        }
    }

    fn run_on<const N: usize>(&mut self, program: &str, paths: [&String; N]) {
        let words = [program, "--"].into_iter().chain(paths.map(String::as_str));
        self.shell.run(&words.map(str::to_owned).collect::<Vec<_>>(), "");
    }

    fn read(&mut self, path: &Value) -> Value {
        match path.text().as_str() {
            _ if path.name == "0" => self.stdin.to_owned().into(),
            "/dev/stdin" | "php://stdin" => self.stdin.to_owned().into(),
            path => {
                self.shell.record_input(path);
                self.shell.read(path).into()
            }
        }
    }

    /// Unknown content is taken to be an edit of the file, not a wipe.
    fn overwrite(&mut self, path: &Value, content: &Value) {
        let edit = if is_known(&content.text()) { String::new() } else { Origin::LOCAL.hole() };
        self.shell.write(&path.text(), &(content.text() + &edit), false);
    }

    fn paths(&mut self, call: &Invocation) -> Option<Value> {
        let first = call.target();
        let here = Value::from(".".to_owned());
        let folder = if call.arguments.is_empty() { &here } else { first };
        Some(match call.method {
            "Path" | "PosixPath" | "Pathname" | "join" | "resolve"
                if call.method.contains("Path") || call.is_bare_or_of("path File") =>
            {
                let mut parts = call.positional();
                let start = parts.next().unwrap_or(&here).map(str::to_owned);
                parts.fold(start, |path, part| path.join_path(part))
            }
            "joinpath" => call.receiver.join_path(first),
            "expanduser" | "expand_path" => first.map(|path| match path.strip_prefix('~') {
                Some(rest) => format!("{HOME}{rest}"),
                None => path.to_owned(),
            }),
            "dirname" => first.map(|path| format!("{path}/..")),
            "home" | "homedir" => HOME.to_owned().into(),
            "cwd" | "getcwd" | "getwd" => self.shell.cwd().to_owned().into(),
            "mkdtemp" | "mkdtempSync" | "TemporaryDirectory" | "gettempdir" | "tmpdir" => {
                format!("/tmp/tmp.{}", self.shell.new_descriptor()).into()
            }
            // These give names without their folder.
            "listdir" | "readdirSync" | "readdir" => "*".to_owned().into(),
            "scandir" => folder.map(|folder| format!("{folder}/*")),
            "iterdir" => call.receiver.map(|folder| format!("{folder}/*")),
            "walk" if call.is_of("os") => Value { name: "walk".into(), ..first.map(str::to_owned) },
            "glob" | "iglob" | "globSync" if call.is_bare_or_of("glob Dir fs") => first.clone(),
            "glob" => call.receiver.join_path(first),
            "rglob" => call.receiver.map(|folder| format!("{folder}/**")).join_path(first),
            _ => return None,
        })
    }
}
