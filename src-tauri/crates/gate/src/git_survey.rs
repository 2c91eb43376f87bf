//! How a repository in the sandbox stands. Its `.git` is untrusted, so the git that is in there is asked.

use crate::{
    builtin::{quote, unescape},
    facts::GitState,
};

/// The agent's own commits are looked for among this many.
const COMMITS: usize = 50;

/// Exits with 0 only if it has printed everything. It writes nothing, and runs nothing that the
/// repository's configuration names: without its filter, a file at worst looks changed.
pub(crate) fn command(folder: &str) -> String {
    format!(
        r#"g() {{ git -C {} --no-optional-locks -c core.fsmonitor=false -c core.quotePath=false "$@" 2>/dev/null; }}
set -f; IFS='
'; n=0
for key in $(g config --name-only --get-regexp '^filter\.'); do
    export "GIT_CONFIG_KEY_$n=$key" "GIT_CONFIG_VALUE_$n="; n=$((n + 1))
done
export GIT_CONFIG_COUNT=$n
g rev-parse --show-toplevel || exit
g status --porcelain --no-renames --ignored=matching --untracked-files=normal --ignore-submodules=dirty || exit
g for-each-ref --format='B  %(refname:lstrip=2)' refs/heads
g log -n {COMMITS} --first-parent --no-show-signature --no-renames --name-status --format='C  %H' || true"#,
        quote(folder)
    )
}

/// What the sandbox printed. Which branches and commits are the agent's, only the host can tell.
#[derive(Debug, Default)]
pub struct GitSurvey {
    state: GitState,
    branches: Vec<String>,
    /// Newest first, each with the files that it adds or changes.
    commits: Vec<(String, Vec<String>)>,
}

impl GitSurvey {
    pub fn read(output: &str) -> Option<Self> {
        let mut lines = output.lines();
        let mut survey = Self::default();
        survey.state.top = lines.next()?.to_owned();
        let path = |name: &str| {
            let quoted = name.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
            quoted.map_or_else(|| name.to_owned(), unescape).trim_end_matches('/').to_owned()
        };
        for line in lines.filter(|line| !line.is_empty()) {
            let Self { state, branches, commits } = &mut survey;
            match (line.split_at_checked(3), commits.last_mut()) {
                (Some(("C  ", id)), _) => commits.push((id.to_owned(), Vec::new())),
                (_, Some((_, files))) => files
                    .extend(line.split_once('\t').filter(|it| it.0 != "D").map(|it| path(it.1))),
                (Some(("B  ", name)), _) => branches.push(name.to_owned()),
                (Some(("?? ", name)), _) => state.untracked.push(path(name)),
                (Some(("!! ", name)), _) => state.ignored.push(path(name)),
                // To discard these only brings a file back.
                (Some(("D  " | " D ", _)), _) => {}
                (Some((_, name)), _) => state.changed.push(path(name)),
                (None, _) => return None,
            }
        }
        Some(survey)
    }

    /// As the shell sees it.
    pub fn top(&self) -> &str {
        &self.state.top
    }

    pub fn into_state(
        self,
        is_persons_branch: impl Fn(&str) -> bool,
        is_persons_commit: impl Fn(&str) -> bool,
    ) -> GitState {
        let own = self.commits.into_iter().take_while(|(id, _)| !is_persons_commit(id));
        GitState {
            own_branches: self
                .branches
                .into_iter()
                .filter(|name| !is_persons_branch(name))
                .collect(),
            own_commits: own.map(|(_, files)| files).collect(),
            ..self.state
        }
    }
}
