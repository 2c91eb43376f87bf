//! Terminal output as HTML: colours and emphasis become classes, other escapes are dropped.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};

use super::push_span;

pub fn html(output: &str) -> String {
    let mut screen = Screen::default();
    let mut parser = Parser::<DefaultCharAccumulator>::new();
    output.bytes().for_each(|byte| parser.advance(&mut screen, byte));
    screen.flush();
    screen.html
}

#[derive(Default, Clone, Copy)]
struct Style {
    /// One of the eight basic colours, which the stylesheet picks to suit the theme.
    colour: Option<u16>,
    background: Option<u16>,
    bold: bool,
    dim: bool,
    italic: bool,
    underline: bool,
}

impl Style {
    fn classes(self) -> String {
        let flags = [
            (self.bold, "bold"),
            (self.dim, "dim"),
            (self.italic, "italic"),
            (self.underline, "under"),
        ];
        let colours =
            [self.colour.map(|n| format!("fg{n}")), self.background.map(|n| format!("bg{n}"))];
        let flags = flags.into_iter().filter(|(on, _)| *on).map(|(_, name)| name.to_owned());
        colours.into_iter().flatten().chain(flags).collect::<Vec<_>>().join(" ")
    }

    fn apply(&mut self, mut codes: impl Iterator<Item = u16>) {
        while let Some(code) = codes.next() {
            match code {
                0 => *self = Self::default(),
                1 => self.bold = true,
                2 => self.dim = true,
                3 => self.italic = true,
                4 => self.underline = true,
                22 => (self.bold, self.dim) = (false, false),
                23 => self.italic = false,
                24 => self.underline = false,
                30..=37 | 90..=97 => self.colour = Some(code % 10),
                40..=47 | 100..=107 => self.background = Some(code % 10),
                38 => self.colour = extended_colour(&mut codes),
                48 => self.background = extended_colour(&mut codes),
                39 => self.colour = None,
                49 => self.background = None,
                _ => {}
            }
        }
    }
}

/// The basic colour nearest to a 256-colour or RGB one. Greys become the default colour.
fn extended_colour(codes: &mut impl Iterator<Item = u16>) -> Option<u16> {
    let channels = match (codes.next()?, codes.next()?) {
        (5, index @ 0..16) => return Some(index % 8),
        (5, index @ 16..232) => [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6],
        (2, red) => [red, codes.next()?, codes.next()?],
        _ => return None,
    };
    let half = channels.into_iter().max()? / 2;
    let basic =
        channels.into_iter().rev().fold(0, |bits, value| bits * 2 + u16::from(value > half));
    (1..7).contains(&basic).then_some(basic)
}

#[derive(Default)]
struct Screen {
    html: String,
    /// Where the current line begins in `html`.
    line_start: usize,
    /// Text in the current style that is not in `html` yet.
    run: String,
    style: Style,
    /// After a carriage return, new text replaces the line, as a progress bar intends.
    returned: bool,
}

impl Screen {
    fn flush(&mut self) {
        if !self.run.is_empty() {
            push_span(&mut self.html, &self.style.classes(), &self.run);
            self.run.clear();
        }
    }
}

impl Perform for Screen {
    fn print(&mut self, character: char) {
        if std::mem::take(&mut self.returned) {
            self.run.clear();
            self.html.truncate(self.line_start);
        }
        self.run.push(character);
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => {
                self.flush();
                self.html.push('\n');
                self.line_start = self.html.len();
                self.returned = false;
            }
            b'\r' => self.returned = true,
            0x08 => _ = self.run.pop(),
            other => self.print(char::from(other)),
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: u8) {
        if action == b'm' {
            self.flush();
            self.style.apply(params.iter().flatten().copied());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::html;

    #[test]
    fn renders_what_a_terminal_would_show() {
        for (output, expected) in [
            ("\x1b[1;31mFAIL\x1b[0m <ok>", "<span class=\"fg1 bold\">FAIL</span> &lt;ok&gt;"),
            ("\x1b[92mé\x1b[mx", "<span class=\"fg2\">é</span>x"),
            (
                "\x1b[38;5;196ma\x1b[38;2;0;10;250mb",
                "<span class=\"fg1\">a</span><span class=\"fg4\">b</span>",
            ),
            ("one\r\n10%\r\x1b[K100%\r\n", "one\n100%\n"),
            ("\x1b]8;;https://example.com\x07link\x1b]8;;\x07", "link"),
            ("cut \x1b[3", "cut "),
            ("a\0b", "a<span class=\"unseen\">U+0000</span>b"),
        ] {
            assert_eq!(html(output), expected, "{output:?}");
        }
    }
}
