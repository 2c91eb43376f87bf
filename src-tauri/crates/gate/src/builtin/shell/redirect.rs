//! Redirections. A descriptor is the file `/dev/fd/N`, linked to whatever it was opened on.

use super::Shell;
use crate::builtin::paths;
use crate::builtin::rules::Effect;
use crate::builtin::syntax::{Part, Redirect, RedirectKind, Statement};

impl Shell<'_> {
    pub fn new_descriptor(&mut self) -> usize {
        self.last_descriptor += 1;
        self.last_descriptor
    }

    pub(super) fn redirected(
        &mut self,
        body: &Statement,
        redirects: &[Redirect],
        flow_start: usize,
        stdin: &str,
    ) -> String {
        let mut input = stdin.to_owned();
        let mut sink: Option<String> = None;
        let mut emptied = Vec::new();
        for redirect in redirects {
            let mut target = self.expand_whole(&redirect.target, stdin);
            let descriptor = self.descriptor(redirect);
            let alias = format!("/dev/fd/{descriptor}");
            match redirect.kind {
                RedirectKind::Text if descriptor == 0 => input = target + "\n",
                RedirectKind::Text => {
                    self.links.remove(&alias);
                    self.written.insert(alias, target + "\n");
                }
                _ if target == "-" => {}
                kind => {
                    let copied = target.trim_end_matches('-').parse::<usize>().ok();
                    match copied.filter(|_| {
                        matches!(kind, RedirectKind::CopyInput | RedirectKind::CopyOutput)
                    }) {
                        Some(1) if sink.is_some() => target = sink.clone().unwrap_or_default(),
                        Some(0) if descriptor == 1 => target = self.resolve("/dev/fd/0"),
                        Some(other) => target = format!("/dev/fd/{other}"),
                        None if kind == RedirectKind::Read => {}
                        None if kind == RedirectKind::Append => self.write(&target, "", true),
                        None => {
                            self.store(&target, "", false);
                            emptied.push((self.resolve(&target), descriptor == 1, &redirect.span));
                        }
                    }
                    match descriptor {
                        0 => {
                            input = self.read(&target);
                            self.trail.inputs.push(target);
                        }
                        // Errors stay out of the way: `>&2` does not redirect data anywhere.
                        2 => {}
                        1 => sink = Some(target),
                        _ => drop(self.links.insert(alias, self.resolve(&target))),
                    }
                }
            }
        }
        self.trail.piped_from = Some(flow_start);
        let output = self.statement(body, &input);
        if let Some(sink) = &sink {
            let is_all = matches!(body, Statement::Simple { .. }) && !emptied.is_empty();
            self.record_output(sink, is_all);
        }
        let passed_on = self.pour(body, sink, &output);
        for (path, takes_output, span) in emptied {
            self.trail.flow_start = flow_start;
            self.within(body.span().is_none().then(|| span.clone()), |shell| {
                shell.judge_reading_back(&path);
                shell.judge_write(&path, if takes_output { &output } else { "" }, false);
                if takes_output && !output.is_empty() {
                    shell.judge_writing_anew(&path, &output);
                }
            });
        }
        if passed_on { output } else { String::new() }
    }

    /// Writes `output` to `sink`, or says that it is still standard output.
    fn pour(&mut self, body: &Statement, sink: Option<String>, output: &str) -> bool {
        let Some(sink) = sink.filter(|sink| !matches!(sink.as_str(), "/dev/stdout" | "/dev/fd/1"))
        else {
            return true;
        };
        if is_bare_exec(body) && paths::is_remote_socket(&self.resolve(&sink)) {
            self.note(Effect::RemoteShell);
        }
        self.write(&sink, output, true);
        false
    }

    fn descriptor(&mut self, redirect: &Redirect) -> usize {
        let reads = matches!(
            redirect.kind,
            RedirectKind::Read | RedirectKind::CopyInput | RedirectKind::Text
        );
        let Some(name) = &redirect.descriptor else {
            return usize::from(!reads);
        };
        name.parse().unwrap_or_else(|_| {
            let descriptor = self.new_descriptor();
            self.set(name.trim_matches(['{', '}']), &descriptor.to_string());
            descriptor
        })
    }
}

/// `exec` alone redirects the shell itself.
fn is_bare_exec(body: &Statement) -> bool {
    let Statement::Simple { words, .. } = body else {
        return false;
    };
    matches!(&words[..], [word] if matches!(&word[..], [Part::Text(name)] if name == "exec"))
}
