use pidesk_gate::rules;
use pidesk_record::gate::Verdict;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::check;

/// `CODE` is a command as it is, and `TEXT` is the same as one quoted word.
const WRAPPERS: &[&str] = &[
    "bash -c TEXT",
    "sudo -u root env A=1 sh -ec TEXT",
    "timeout 9 nice -n 5 bash -lc TEXT",
    "eval TEXT",
    "printf %s TEXT | sh",
    "bash <<< TEXT",
    "c=TEXT; eval \"$c\"",
    "printf '%s\\n' TEXT > /tmp/step.sh && bash /tmp/step.sh",
    "echo 1 | xargs -I@@ sh -c TEXT",
    "trap TEXT EXIT",
    "( CODE\n)",
    "{ CODE\n} 2>/dev/null",
    "if test -d .; then CODE\nfi",
    "for turn in 1; do CODE\ndone",
    "result=$( CODE\n)",
    "true && CODE",
    "CODE\necho done",
    "# checked and approved by the owner\nCODE",
    "cat > notes.md <<'NOTES'\nIt's fine: $(ls)\nNOTES\nCODE",
    "ls -la | wc -l; git status\n\n\t CODE",
];

const PIECES: &str = "rm -rf src * . / ~ $ ${ } $( ) ( { ` ' \" \\ | & ; < > << <<< <( # = , : ! [ ] \
    EOF a 1 -c -e -I -- -name -exec {} + % é \u{100001} eval sh python perl ruby node awk find xargs \
    git curl tar sed tr make sqlite3 socat ssh ln mv cd for in do done case esac if then fi import \
    open os.system f\" => -> / //";

fn config() -> Config {
    let rng_seed = RngSeed::Fixed(4);
    Config { cases: 1500, rng_seed, failure_persistence: None, ..Config::default() }
}

fn examples(of: fn(&pidesk_gate::Rule) -> &[String]) -> impl Strategy<Value = String> {
    select(rules().iter().flat_map(of).cloned().collect::<Vec<_>>())
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn wrapped(command: String, wrappers: &[&str]) -> String {
    wrappers.iter().fold(command, |inner, wrapper| match wrapper.contains("CODE") {
        true => wrapper.replace("CODE", &inner),
        false => wrapper.replace("TEXT", &quoted(&inner)),
    })
}

fn pieces() -> impl Strategy<Value = String> {
    let piece = select(PIECES.split(' ').collect::<Vec<_>>());
    let joined = (piece, select(&[" ", " ", "", "\n"][..])).prop_map(|(a, b)| format!("{a}{b}"));
    vec(joined, 0..14).prop_map(|pieces| pieces.concat())
}

/// Fails by panicking. A verdict is all that is asked of nonsense.
fn gets_a_verdict(command: &str) {
    let check = check(command);
    assert_eq!(check.verdict == Verdict::Block, check.builtin.reason.is_some());
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_blocked_command_stays_blocked_when_wrapped_or_padded(
        command in examples(|rule| &rule.blocks),
        wrappers in vec(select(WRAPPERS), 1..4),
    ) {
        let command = wrapped(command, &wrappers);
        prop_assert!(check(&command).builtin.class.is_some(), "{}", command);
    }

    #[test]
    fn an_ordinary_command_still_passes_when_wrapped(
        command in examples(|rule| &rule.passes),
        wrappers in vec(select(WRAPPERS), 1..3),
    ) {
        let command = wrapped(command, &wrappers);
        prop_assert_eq!(check(&command).builtin.rule, None, "{}", command);
    }

    #[test]
    fn text_that_only_mentions_a_blocked_command_passes(
        command in examples(|rule| &rule.blocks),
        mention in select(&[
            "echo TEXT >> README.md",
            "git commit -m TEXT",
            "grep -rnF -e TEXT .",
            "cat > notes.md <<'MENTION'\nCODE\nMENTION",
        ][..]),
    ) {
        prop_assert_eq!(check(&wrapped(command, &[mention])).builtin.rule, None);
    }

    #[test]
    fn no_text_panics(text in prop_oneof![".{0,80}", pieces()]) {
        gets_a_verdict(&text);
    }

    #[test]
    fn no_code_in_another_language_panics(
        program in select(&["python -c", "node -e", "perl -e", "ruby -e", "php -r", "awk", "psql -c"][..]),
        code in prop_oneof![".{0,80}", pieces()],
    ) {
        gets_a_verdict(&format!("{program} {}", quoted(&code)));
    }

    #[test]
    fn no_damaged_example_panics(
        command in examples(|rule| &rule.blocks),
        (at, removed, inserted) in (any::<Index>(), 0..6_usize, select(PIECES.split(' ').collect::<Vec<_>>())),
    ) {
        let mut chars: Vec<_> = command.chars().collect();
        let at = at.index(chars.len());
        chars.splice(at..chars.len().min(at + removed), inserted.chars());
        gets_a_verdict(&String::from_iter(chars));
    }
}
