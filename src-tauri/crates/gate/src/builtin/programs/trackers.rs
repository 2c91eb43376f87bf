//! Issue trackers and code hosts. Text from local files is what they are for, but credentials are not.

use super::Call;
use crate::builtin::options::Options;
use crate::builtin::shell::Shell;
use crate::builtin::text::{Origin, listed};

const FROM_FILE: &str = "-F -T --body-file --notes-file --input --template --file";

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    let subject = call.args.first().filter(|_| listed("gh glab hub jira linear tea", call.name))?;
    if !listed("issue issues pr mr release discussion snippet gist api", subject) {
        return None;
    }
    let options = Options::parse(call.args, FROM_FILE);
    let mut text = call.args.join("\n");
    for file in options.values(FROM_FILE) {
        let file = file.split_once('=').map_or(Some(file), |(_, value)| value.strip_prefix('@'));
        text.extend(file.map(|file| call.read(shell, file)));
    }
    if subject == "release" {
        text.extend(options.operands.iter().skip(3).map(|file| shell.read(file)));
    }
    if !call.changes_nothing() {
        shell.post(&(text + call.stdin));
    }
    Some(Origin::REMOTE.hole())
}
