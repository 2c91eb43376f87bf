use std::collections::HashSet;

use pidesk_gate::{NoWorkspace, WorkspaceFacts, rules};
use pidesk_record::gate::Verdict;

use crate::{check, judge, rule_for, sample_session};

#[test]
fn every_rule_blocks_and_passes_its_examples() {
    let (mut wrong, session) = (Vec::new(), sample_session());
    for rule in rules() {
        let examples: [(_, _, &dyn WorkspaceFacts); 4] = [
            (&rule.blocks, Some(&rule.id), &NoWorkspace),
            (&rule.passes, None, &NoWorkspace),
            (&rule.session_blocks, Some(&rule.id), &session),
            (&rule.session_passes, None, &session),
        ];
        for (commands, expected, facts) in examples {
            for command in commands {
                let found = judge(Default::default(), command, facts).check.builtin.rule;
                if found.as_ref() != expected {
                    wrong.push(format!("{command}\n  expected {expected:?}, found {found:?}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_rule_has_its_own_id_a_reason_and_both_kinds_of_example() {
    let mut ids = HashSet::new();
    for rule in rules() {
        assert!(ids.insert(&rule.id), "{} is there twice", rule.id);
        let is_whole = [&rule.reason, &rule.stake, &rule.safer].iter().all(|text| !text.is_empty())
            && rule.blocks.len() + rule.session_blocks.len() > 0
            && rule.passes.len() + rule.session_passes.len() > 0;
        assert!(is_whole, "{} lacks a reason or examples", rule.id);
    }
}

#[test]
fn a_block_names_its_class_and_reason() {
    assert_eq!(
        check("git clean -fd").line(),
        "GATE blocked: destructive (removes the project's untracked files). The command was not run."
    );
}

#[test]
fn what_cannot_be_read_is_blocked_with_the_cause() {
    let doubling = format!("a=x; {} echo $a", "a=$a$a; ".repeat(40));
    for (command, cause) in [
        ("echo 'unclosed".to_owned(), "cannot be parsed"),
        ("bash -c 'if true'".to_owned(), "cannot be parsed"),
        (format!("echo {}", "x".repeat(1 << 20)), "over 1 MiB"),
        (format!("{}ls{}", "( ".repeat(200), " )".repeat(200)), "levels deep"),
        (format!("python -c '{}'", "[".repeat(5000)), "levels deep"),
        (format!("{} ls", "sudo ".repeat(500)), "levels deep"),
        (format!("echo {}", "{a,b}".repeat(40)), "more than the gate can follow"),
        (doubling, "more than the gate can follow"),
    ] {
        let check = check(&command);
        assert_eq!((check.verdict, check.builtin.class), (Verdict::Block, None), "{cause}");
        assert!(check.line().contains(cause), "{}", check.line());
    }
}

#[test]
fn the_end_of_a_long_command_is_judged() {
    let padding = "echo step && ls -la | wc -l\n".repeat(3000);
    assert_eq!(rule_for(&padding), None);
    assert_eq!(rule_for(&(padding + "rm -rf src")).as_deref(), Some("files.project-folder"));
}

#[test]
fn code_does_not_hide_in_or_behind_a_here_document() {
    for command in [
        "sh <<EOF 2>&1 | tail\nrm -r src\nEOF",
        "cat <<A; sh <<B\nls\nA\nrm -r src\nB",
        "cat <<EOF\nEO\\\nF\nrm -r src\nEOF",
        "cat <<EOF\n$(echo \\); rm -r src)\nEOF",
        "cat <<EOF $(\nrm -r src\n)\nEOF",
        "cat <<EOF; echo '\n'; rm -r src\nEOF",
        "echo '<<EOF' \"<<EOF\" ${a#<<EOF} # <<EOF\nrm -r src\nEOF",
        "echo $((1<<2)); ((1<<2))\nrm -r src\n2",
        "echo $[1<<2]\nrm -r src\n2]",
        "cat <<EOF > f\nx\nEOF\n\\rm -r src",
        "cat > f <<EOF\nx\nEOF\n\\rm -r src",
        "echo > f\n\\rm -r src",
        "echo > f\n\\\nrm -r src",
        "cat <<< a\n\\./../usr/bin/rm -r src",
    ] {
        assert_eq!(check(command).verdict, Verdict::Block, "{command}");
    }
}

#[test]
fn bash_that_the_grammar_rejects_is_still_read() {
    for valid in [
        "for f do\n  echo $f\ndone",
        "case $1 in ?*' '?*) exit 2;; esac",
        "[ \"$a\" = ~ -o \"$b\" = ~ ] && echo same",
        "exec 3<>notes.txt",
        "echo ${A: -$j} ${A: -$j:1} ${@: -$((j + 1))}",
        "python - <<EOF 2>&1 | tail\nprint(1)\nEOF",
        "cat > f <<'EOF'; wc f\nrm -r src\nEOF",
        "cat >a <<A && cat >b <<-B &\nrm -r src\nA\n\trm -r src\n\tB",
        "cat<<EOF|wc\n  EOF\nit's\nEOF",
        "if true; then (cat <<EOF); fi\nrm -r src\nEOF",
        "echo \"$(cat <<'EOF'\n) rm -r src\nEOF\n)\" $(cat <<A\nx\nA)",
        "ln -s a a/b; ln -s a/b a; cat a/b/c",
    ] {
        assert_eq!(rule_for(valid), None, "{valid}");
        assert_eq!(
            rule_for(&format!("{valid}\nrm -r src")).as_deref(),
            Some("files.project-folder")
        );
    }
}
