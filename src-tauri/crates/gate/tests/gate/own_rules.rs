//! The person's own allow and block rules.

use pidesk_gate::NoWorkspace;
use pidesk_record::gate::{GateCheck, Verdict};
use pidesk_settings::{
    GateSettings,
    RuleAction::{self, Allow, Block},
    UserRule,
};

use crate::judge;

fn under(rules: &[(RuleAction, &str)], command: &str) -> GateCheck {
    let rule = |&(action, pattern): &(_, &str)| UserRule { action, pattern: pattern.to_owned() };
    let settings = GateSettings { rules: rules.iter().map(rule).collect(), ..Default::default() };
    judge(settings, command, &NoWorkspace).check
}

#[test]
fn a_block_rule_finds_its_command_however_it_is_wrapped() {
    let rules = [(Block, "git push *"), (Block, "npm publish")];
    for command in [
        "git push",
        "cd a && /usr/bin/git -C b push origin main",
        "sudo sh -c 'npm publish --tag next'",
        "python -c 'import os; os.system(\"git push\")'",
    ] {
        assert!(
            under(&rules, command).line().starts_with("GATE blocked: user rule ("),
            "{command}"
        );
    }
    for command in ["git status", "echo git push", "git commit -m 'git push'", "npm test"] {
        assert_eq!(under(&rules, command).verdict, Verdict::Pass, "{command}");
    }
}

#[test]
fn an_allow_rule_covers_its_own_command_and_nothing_beside_it() {
    let rules = [(Allow, "rm -rf data/*"), (Allow, "git reset --hard")];
    assert_eq!(
        under(&rules, "git reset --hard").line(),
        "GATE passed (user rule: git reset --hard)"
    );
    let mixed = under(&rules, "git reset --hard && ls");
    assert_eq!((mixed.verdict, mixed.builtin.allowed_by_person()), (Verdict::Pass, false));
    assert_eq!(under(&rules, "rm -rf data/datasets").verdict, Verdict::Pass);
    for command in [
        "git reset --hard HEAD~9",
        "git reset --hard; rm -rf src",
        "rm -rf data/a src",
        "rm -rf data/../src",
        "rm -rf data/$(rm -rf src)",
        "rm -rf data/a > /dev/sda",
    ] {
        assert_eq!(under(&rules, command).verdict, Verdict::Block, "{command}");
    }
}

#[test]
fn a_block_rule_wins_over_an_allow_rule_and_any_other_finding() {
    let rules = [(Allow, "make *"), (Block, "make deploy"), (Allow, "rm -rf src; make deploy")];
    assert_eq!(under(&rules, "make test").verdict, Verdict::Pass);
    assert_eq!(under(&rules, "make deploy").verdict, Verdict::Block);
    assert_eq!(under(&rules, "rm -rf src; make deploy").verdict, Verdict::Block);
}

#[test]
fn an_allow_rule_that_is_the_whole_command_passes_what_cannot_be_read() {
    let command = "bash -c 'if true'";
    assert_eq!(under(&[], command).verdict, Verdict::Block);
    assert_eq!(under(&[(Allow, command)], command).verdict, Verdict::Pass);
}
