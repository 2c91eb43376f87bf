//! A program's arguments as `getopt_long` would read them.

use super::text::listed;

#[derive(Clone, Copy, Debug)]
enum Name<'a> {
    Short(char),
    /// With its dashes. May be abbreviated.
    Long(&'a str),
}

#[derive(Debug, Default)]
pub struct Options<'a> {
    given: Vec<(Name<'a>, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// After [`Options::leading`], everything from the first operand on.
    pub rest: &'a [String],
}

impl Name<'_> {
    fn is_among(self, names: &str) -> bool {
        names.split_ascii_whitespace().any(|name| match self {
            Self::Short(letter) => name.len() == 2 && name.ends_with(letter),
            Self::Long(given) => name.starts_with(given),
        })
    }
}

/// Whether a long option is one of `valued`, or is short for exactly one.
fn takes_value(valued: &str, option: &str) -> bool {
    let longer = valued.split_ascii_whitespace().filter(|name| name.starts_with(option));
    listed(valued, option) || option.len() > "--abcde".len() && longer.count() == 1
}

impl<'a> Options<'a> {
    /// `valued` lists the options that take a value, such as `"-o --output"`.
    pub fn parse(args: &'a [String], valued: &str) -> Self {
        Self::read(args, valued, false)
    }

    /// Reads only the options before the first operand, as a wrapper does.
    pub fn leading(args: &'a [String], valued: &str) -> Self {
        Self::read(args, valued, true)
    }

    fn read(mut args: &'a [String], valued: &str, stop_at_operand: bool) -> Self {
        let mut options = Self::default();
        while let Some(arg) = args.first() {
            let is_option = arg.len() > 1 && arg.starts_with('-');
            if !is_option && stop_at_operand {
                break;
            }
            args = &args[1..];
            let mut next = || args.split_off_first().map(String::as_str);
            if arg == "--" {
                break;
            } else if !is_option {
                options.operands.push(arg);
            } else if arg.starts_with("--") || (arg.len() > 2 && listed(valued, arg)) {
                options.given.push(match arg.split_once('=') {
                    Some((name, value)) => (Name::Long(name), Some(value)),
                    None => (Name::Long(arg), takes_value(valued, arg).then(next).flatten()),
                });
            } else {
                for (at, letter) in arg.char_indices().skip(1) {
                    let name = Name::Short(letter);
                    if name.is_among(valued) {
                        let attached = &arg[at + letter.len_utf8()..];
                        options.given.push((
                            name,
                            if attached.is_empty() { next() } else { Some(attached) },
                        ));
                        break;
                    }
                    options.given.push((name, None));
                }
            }
        }
        options.operands.extend(args.iter().map(String::as_str));
        options.rest = args;
        options
    }

    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(name, _)| name.is_among(names))
    }

    /// For a long option whose abbreviations mean something else.
    pub fn has_exactly(&self, long: &str) -> bool {
        self.given.iter().any(|(name, _)| matches!(name, Name::Long(given) if *given == long))
    }

    pub fn values(&self, names: &str) -> Vec<&'a str> {
        self.given
            .iter()
            .filter(|(name, _)| name.is_among(names))
            .filter_map(|(_, value)| *value)
            .collect()
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).pop()
    }
}
