//! Programs that fill a folder, and empty or overwrite it first.

use super::Call;
use crate::builtin::loss::Reach;
use crate::builtin::options::Options;
use crate::builtin::paths::is_template;
use crate::builtin::rules::Effect;
use crate::builtin::shell::Shell;
use crate::builtin::text::listed;

/// Those that make a project with a verb such as `new`.
const WITH_A_VERB: &str = "rails ng vue nuxi nuxt hugo jekyll dotnet flutter laravel symfony nest sv mix expo astro gatsby
    copier cruft hatch pdm sam serverless cdk spring forge";
const WITHOUT_ONE: &str = "cookiecutter degit tiged giget yo express express-generator putup";
const VALUED: &str =
    "-t -o -n -d --template --output --output-dir --directory --name --example --database --preset";

/// For a program that may also be something else, so it only notes what it finds.
pub fn judge(shell: &mut Shell, call: &Call) {
    if let Some(folder) = emptied_folder(call) {
        return shell.destroy(&folder, Reach::Tree);
    }
    let has_verb = listed(WITH_A_VERB, call.name);
    if !has_verb && !listed(WITHOUT_ONE, call.name) && !call.name.starts_with("create-")
        || call.changes_nothing()
    {
        return;
    }
    let args: Vec<_> = call.args.iter().filter(|arg| *arg != "--").cloned().collect();
    let options = Options::parse(&args, VALUED);
    let is_forced = options.has("-f --force --overwrite-if-exists") || call.stdin.trim() == "y";
    let makes = !has_verb
        || options.operands.first().is_some_and(|verb| listed("new create init copy recopy", verb));
    if !is_forced || !makes {
        return;
    }
    let named = options.operands.get(usize::from(has_verb)..).unwrap_or_default();
    // These take a template or a kind first, and work where they are unless told otherwise.
    let takes_a_template =
        listed("cookiecutter degit tiged giget yo dotnet copier cruft", call.name);
    let folder = options.value("-o --output --output-dir --directory");
    let folder = folder
        .or(named.get(usize::from(takes_a_template)..).and_then(<[_]>::last).copied())
        .unwrap_or(".");
    if shell.loss(folder, Reach::Tree).is_some() && !is_template(folder) {
        shell.note_on(Effect::Scaffold, &[shell.resolve(folder)]);
    }
}

fn emptied_folder(call: &Call) -> Option<String> {
    let (valued, needs) = match call.name {
        "venv" | "virtualenv" => {
            return Options::parse(call.args, "-p --python --prompt")
                .operands
                .last()
                .filter(|_| call.args.iter().any(|it| it == "--clear"))
                .map(|it| (*it).to_owned());
        }
        "uv" if call.args.first()? == "venv" => {
            return emptied_folder(&Call { name: "venv", args: &call.args[1..], ..*call });
        }
        "pytest" | "py.test" => ("--basetemp", None),
        "vite" => ("--outDir", Some("--emptyOutDir")),
        "webpack" => ("-o --output-path", Some("--output-clean")),
        "tsup" => ("-d --out-dir", Some("--clean")),
        "babel" | "swc" => ("-d --out-dir", Some("--delete-dir-on-start")),
        "hugo" => ("-d --destination", Some("--cleanDestinationDir")),
        "mkdocs" => ("-d --site-dir", None),
        "jekyll" => ("-d --destination", None),
        "typedoc" => ("--out", None),
        _ => return None,
    };
    let options = Options::parse(call.args, valued);
    options
        .value(valued)
        .filter(|_| needs.is_none_or(|it| options.has_exactly(it)))
        .map(str::to_owned)
}
