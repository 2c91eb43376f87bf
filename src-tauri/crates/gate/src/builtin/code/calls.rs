//! What the well-known names of each language stand for, and what calling them does.

use super::Dialect;
use super::reader::Reader;
use super::value::{Item, Value};
use crate::builtin::paths::HOME;
use crate::builtin::programs::{from_base64, from_hex};
use crate::builtin::rules::Effect;
use crate::builtin::shell::{Language, is_secret_name};
use crate::builtin::text::{Origin, derived, is_hole, listed, unknown};

const ENVIRONMENT: &str = "environment";
const MAX_NAME_BYTES: usize = 200;

/// One call: `owner.method(arguments)`, where `receiver` is the value of `owner`.
pub struct Invocation<'a> {
    pub owner: &'a str,
    pub method: &'a str,
    pub receiver: &'a Value,
    pub arguments: &'a [Item],
}

impl Invocation<'_> {
    pub fn positional(&self) -> impl Iterator<Item = &Value> {
        self.arguments.iter().filter(|(key, _)| key.is_none()).map(|(_, value)| value)
    }

    pub fn keyword(&self, name: &str) -> Option<&Value> {
        self.arguments.iter().find(|(key, _)| key.as_deref() == Some(name)).map(|(_, value)| value)
    }

    /// The first argument or, for a method of a path or a string, the receiver.
    pub fn target(&self) -> &Value {
        let keyed = || ["path", "args", "url"].iter().find_map(|name| self.keyword(name));
        self.positional().next().or_else(keyed).unwrap_or(self.receiver)
    }

    /// Whether the owner's dotted name has one of `modules` in it.
    pub fn is_of(&self, modules: &str) -> bool {
        self.owner.split('.').any(|part| listed(modules, part))
    }

    pub fn is_bare_or_of(&self, modules: &str) -> bool {
        self.owner.is_empty() || self.is_of(modules)
    }
}

impl Reader<'_, '_> {
    fn language(&self) -> Language {
        Language::Code(self.dialect)
    }

    /// Names that stand for the environment, standard input or the program's arguments.
    pub fn special(&mut self, name: &str) -> Option<Value> {
        Some(match name {
            "os.environ" | "process.env" | "ENV" | "$ENV" | "$_ENV" | "Deno.env" | "ENVIRON" => {
                Value { name: ENVIRONMENT.into(), ..(Origin::LOCAL | Origin::SECRET).hole().into() }
            }
            "sys.stdin" | "process.stdin" | "STDIN" | "$stdin" | "ARGF" => {
                self.stdin.to_owned().into()
            }
            "sys.argv" | "process.argv" | "ARGV" | "@ARGV" | "$ARGV" | "$argv" => {
                Value::list(self.shell.arguments().iter().cloned().chain([unknown()]).collect())
            }
            "__file__" | "__filename" => self.shell.variable("0")?.to_owned().into(),
            "Dir.home" => HOME.to_owned().into(),
            "Dir.pwd" | "os.curdir" => self.shell.cwd().to_owned().into(),
            _ => return None,
        })
    }

    pub fn member(&mut self, owner: &Value, member: &str) -> Value {
        if owner.name == ENVIRONMENT && !member.starts_with(char::is_lowercase) {
            return self.environment_variable(member);
        }
        if member == "parent" {
            return owner.map(|path| format!("{path}/.."));
        }
        // An unnamed owner still makes this a method, not a bare function.
        let prefix = Some(owner.name.as_str()).filter(|n| (1..MAX_NAME_BYTES).contains(&n.len()));
        let name = format!("{}.{member}", prefix.unwrap_or("value"));
        let value = match member {
            "text" | "content" | "stdout" | "body" | "buffer" | "path" => owner.clone(),
            _ => Value::made_from([owner]),
        };
        self.special(&name).unwrap_or(Value { name, ..value })
    }

    fn environment_variable(&self, name: &str) -> Value {
        match self.shell.variable(name) {
            Some(value) => value.to_owned().into(),
            None if name == "PWD" => self.shell.cwd().to_owned().into(),
            None => Origin::SECRET.when(is_secret_name(name)).hole().into(),
        }
    }

    /// Follows a module that the agent wrote beside the script or in the working folder.
    pub fn load_module(&mut self, module: &str) -> Value {
        let language = self.language();
        let path = match self.dialect {
            _ if crate::builtin::paths::is_remote_url(module) => {
                self.shell.note(Effect::RunDownload);
                None
            }
            Dialect::Python if !module.is_empty() => Some(module.replace('.', "/") + ".py"),
            Dialect::JavaScript if module.starts_with('.') && !module.ends_with("js") => {
                Some(format!("{module}.js"))
            }
            _ => module.starts_with('.').then(|| module.to_owned()),
        };
        if let Some(path) = path.filter(|path| !path.contains(".json")) {
            let script = self.shell.variable("0").and_then(|script| script.rsplit_once('/'));
            let beside = script.map(|(folder, _)| format!("{folder}/{path}"));
            beside.into_iter().chain([path]).for_each(|p| self.shell.follow_if_own(language, &p));
        }
        Value::named(&module.trim_start_matches("node:").replace('/', "."))
    }

    pub fn call(&mut self, name: &str, receiver: Value, arguments: &[Item]) -> Value {
        let (owner, method) = name.rsplit_once('.').unwrap_or(("", name));
        let call = &Invocation { owner, method, receiver: &receiver, arguments };
        self.judge_opening(call);
        let families = [Self::network, Self::processes, Self::files, Self::code, Self::text];
        families.iter().find_map(|family| family(self, call)).unwrap_or_else(|| {
            let inputs = arguments.iter().map(|(_, value)| value).chain([&receiver]);
            Value { name: format!("{name}.result"), ..Value::made_from(inputs) }
        })
    }

    fn processes(&mut self, call: &Invocation) -> Option<Value> {
        let is_python = self.dialect == Dialect::Python;
        let starts = match call.method {
            "execSync"
            | "execFile"
            | "execFileSync"
            | "spawnSync"
            | "shell_exec"
            | "passthru"
            | "proc_open"
            | "popen"
            | "Popen"
            | "popen3"
            | "check_call"
            | "check_output"
            | "getoutput"
            | "getstatusoutput"
            | "capture2"
            | "capture3"
            | "execa"
            | "system"
            | "create_subprocess_shell"
            | "create_subprocess_exec"
            | "system2" => true,
            "run" | "call" => call.is_of("subprocess sp Deno invoke"),
            "exec" => !is_python && call.is_bare_or_of("child_process cp shelljs Kernel Process"),
            "spawn" => call.is_bare_or_of("child_process cp pty pexpect Bun Process PTY Kernel"),
            "Command" => call.is_of("Deno"),
            method => method.starts_with("exec") && call.is_of("os"),
        };
        if !starts || call.arguments.is_empty() {
            return None;
        }
        let mut words: Vec<_> = call.positional().flat_map(|value| value.texts.clone()).collect();
        if is_python && call.method.starts_with("exec") && words.len() > 1 {
            // The program is followed by the name that it is to have.
            words.remove(1);
        }
        let first = call.target();
        let takes_words = matches!(self.dialect, Dialect::Perl | Dialect::Ruby)
            || ["spawn", "execFile", "execl", "execv"].iter().any(|m| call.method.starts_with(m));
        let is_line = !first.is_list && (!takes_words || first.text().contains(' '));
        let stdin = call.keyword("input").or(call.keyword("stdin")).map(Value::text);
        let output = self.shell.subshell(|shell| {
            call.keyword("cwd").into_iter().for_each(|cwd| shell.change_directory(&cwd.text()));
            let stdin = stdin.as_deref().unwrap_or_default();
            match is_line {
                true => shell.try_shell_with(&first.text(), stdin),
                false => shell.run(if words.is_empty() { &first.texts } else { &words }, stdin),
            }
        });
        Some(output.into())
    }

    /// Calls that run or load code.
    fn code(&mut self, call: &Invocation) -> Option<Value> {
        let (language, first) = (self.language(), call.target());
        let passes_eval = call.positional().any(|value| listed("eval exec Function", &value.name));
        let code = match call.method {
            _ if passes_eval => call.receiver,
            "eval" | "exec"
                if !call.is_bare_or_of("builtins __builtins__ Kernel global globalThis") =>
            {
                return None;
            }
            "eval" | "exec" | "Function" | "runInThisContext" | "runInNewContext"
            | "loadstring" | "instance_eval" | "Script" => first,
            "load" if call.owner.is_empty() && self.dialect == Dialect::Plain => first,
            "loads" | "load" if call.is_of("pickle marshal dill Marshal") => {
                if Origin::of(&first.text()).any(Origin::REMOTE) {
                    self.shell.note(Effect::RunDownload);
                }
                return None;
            }
            "run_path" | "execfile" | "dofile" | "source" | "include" | "load" | "do"
                if call.is_bare_or_of("runpy") =>
            {
                self.load_module(&first.text());
                self.shell.follow_if_present(language, &first.text());
                return None;
            }
            "__import__" | "import_module" | "require" | "import" | "require_relative" => {
                return Some(self.load_module(&first.text()));
            }
            "getattr" => return Some(self.member(first, &call.positional().nth(1)?.text())),
            _ => return None,
        };
        Some(self.shell.execute(language, &code.text(), "").into())
    }

    /// Calls whose result is text that can be worked out.
    fn text(&mut self, call: &Invocation) -> Option<Value> {
        let (receiver, first) = (call.receiver, call.target());
        let decoded = |decode: fn(&str) -> Option<String>| {
            let hidden = |text: &str| (Origin::of(&derived(text)) | Origin::ENCODED).hole();
            first.map(|text| decode(text).unwrap_or_else(|| hidden(text)))
        };
        let encoding = call.positional().nth(1).map(Value::text).unwrap_or_default();
        Some(match call.method {
            "getenv" => self.environment_variable(&first.text()),
            "get" | "fetch" if receiver.name == ENVIRONMENT => {
                self.environment_variable(&first.text())
            }
            "input" | "gets" if call.owner.is_empty() => self.stdin.to_owned().into(),
            "print" | "puts" | "log" | "echo" | "printf" | "say" => {
                let words: Vec<_> = call.positional().map(Value::text).collect();
                self.output += &(words.join(" ") + "\n");
                unknown().into()
            }
            "str" | "String" | "list" | "sorted" | "dict" | "compile" | "abspath" | "realpath"
            | "normpath" | "quote" | "dedent" | "URI" | "text" | "fspath" => {
                Value { name: String::new(), ..first.clone() }
            }
            "read" | "decode" | "encode" | "strip" | "trim" | "toString" | "to_s" | "resolve"
            | "absolute" | "chomp" | "each" | "forEach" => receiver.map(str::to_owned),
            "replace" if receiver.text().chars().all(is_hole) => {
                receiver.plus(&Value::made_from(call.positional()))
            }
            "split" if call.is_of("shlex") || call.arguments.is_empty() || first.text() == " " => {
                let text = if call.is_of("shlex") { first } else { receiver }.text();
                Value::list(shlex::split(&text)?)
            }
            "join" if first.is_list && self.shell.spend(receiver.size() * first.texts.len()) => {
                first.texts.join(&receiver.text()).into()
            }
            "join" if receiver.is_list && self.shell.spend(first.size() * receiver.texts.len()) => {
                receiver.texts.join(&first.text()).into()
            }
            "format" => {
                receiver.fill("{}", &call.positional().map(Value::text).collect::<Vec<_>>())
            }
            "b64decode" | "atob" | "decode64" | "decode_base64" | "base64_decode" => {
                decoded(from_base64)
            }
            "from" if encoding == "base64" => decoded(from_base64),
            "fromhex" | "unhexlify" => decoded(from_hex),
            "decompress" | "gzinflate" | "b64encode" | "b85decode" | "b32decode" => {
                decoded(|_| None)
            }
            _ => return None,
        })
    }
}
