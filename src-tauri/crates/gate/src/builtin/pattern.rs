//! The notation in which rules describe a program's arguments.

use super::text::wildcard;

/// Terms with spaces between them. `a|b` is either, and `*` is any text.
///
/// - `word`: the next operand. Options, and what may be their values, are passed over.
/// - `...`: any operands before the next word.
/// - `-f|--force`: an option anywhere, also within `-rf`, or abbreviated.
/// - `!term`: no such option or operand anywhere.
///
/// Further arguments are allowed.
#[derive(Clone, Copy)]
pub struct Pattern<'a>(pub &'a str);

impl Pattern<'_> {
    pub fn matches(self, args: &[String]) -> bool {
        let (options, literal) =
            args.split_at(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
        let present = |term: &str| match term.starts_with('-') {
            true => options.iter().any(|arg| term.split('|').any(|option| is_option(option, arg))),
            false => options.iter().chain(literal).any(|arg| is_word(term, arg)),
        };
        // Every position at which the next word may be looked for.
        let mut positions = vec![false; args.len() + 1];
        positions[0] = true;
        let mut skipping = false;
        for term in self.0.split_whitespace() {
            if let Some(term) = term.strip_prefix('!') {
                if present(term) {
                    return false;
                }
            } else if term.starts_with('-') {
                if !present(term) {
                    return false;
                }
            } else if term == "..." {
                skipping = true;
            } else {
                positions = advance(&positions, args, term, std::mem::take(&mut skipping));
            }
        }
        positions.contains(&true)
    }
}

fn advance(positions: &[bool], args: &[String], term: &str, skipping: bool) -> Vec<bool> {
    let mut next = vec![false; positions.len()];
    let mut reachable = false;
    for (at, arg) in args.iter().enumerate() {
        reachable |= positions[at];
        let is_option = arg.starts_with('-') && arg.len() > 1;
        next[at + 1] = reachable && !is_option && is_word(term, arg);
        let may_be_value = at > 0 && args[at - 1].starts_with('-') && !args[at - 1].contains('=');
        reachable &= skipping || is_option || may_be_value;
    }
    next
}

fn is_word(term: &str, arg: &str) -> bool {
    term.split('|').any(|word| wildcard(word, arg) || word.eq_ignore_ascii_case(arg))
}

fn is_option(option: &str, arg: &str) -> bool {
    let name = arg.split('=').next().unwrap_or_default();
    if option.contains(['=', '*']) {
        wildcard(option, arg)
    } else if option.starts_with("--") {
        name.len() > 2 && option.starts_with(name)
    } else if option.len() == 2 {
        let letters = arg
            .strip_prefix('-')
            .filter(|letters| letters.chars().all(|c| c.is_ascii_alphanumeric()));
        letters.is_some_and(|letters| letters.contains(&option[1..]))
    } else {
        name == option
    }
}
