//! How long a failure took is no part of it.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

/// Piped into `tail`, a failed test run exits with 0.
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b[1-9]\d* (failed|failing|failures?|errors?)\b|\bFAIL(ED|URES?)?\b")
});

static TIMING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi) [\ \t]* \(? \b (
            # 0.01s, 1.2 seconds, 0m0.012s, 1 min 2.5 s
            (\d+\ ?m(in)?\ ?)? \d+[.,]\d+ \ ? (s|secs?|seconds?) \b (\ \(\d+:\d\d:\d\d\))?
            | \d+([.,]\d+)? \ ? (ms|milliseconds?|us|(?u:µ)s|ns) \b
            # A whole number of seconds, or a number with no unit, only where a word says what it is.
            | (in|took|time:|duration:?) \ + (\d+\ ?m(in)?\ ?)? \d+ \ ? (s|secs?|seconds?) \b
            | (real|user|sys|time:|duration_ms:?) [\ \t]+ [\d:]+\.\d+ s? \b
            | start\ at \ + \d\d:\d\d:\d\d
        ) \)?",
    )
});

/// A line on something that is still going, whose time is its progress.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(eta|remaining|uptime|ago|so far|waited|waiting|running for|elapsed)\b")
});

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("a fixed pattern")
}

pub(crate) fn without_timings(output: &str, succeeded: bool) -> Cow<'_, str> {
    if succeeded && !FAILURE.is_match(output) {
        return output.into();
    }
    let masked = output.split_inclusive('\n').map(|line| {
        // Maven says "Time elapsed" of a test that is over.
        let is_clock =
            CLOCK.is_match(line) && !FAILURE.is_match(line) && !line.contains("Tests run");
        if is_clock { line.into() } else { TIMING.replace_all(line, "") }
    });
    masked.collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_same(template: &str, succeeded: bool) -> bool {
        let [one, other] = ["1", "27"].map(|number| template.replace('#', number));
        without_timings(&one, succeeded) == without_timings(&other, succeeded)
    }

    #[test]
    fn a_failure_is_the_same_however_long_it_took() {
        for output in [
            "1 failed in 0.#s",
            "1 failed in #.02s (0:01:01)",
            "real\t0m0.#s\nuser\t#m0,001s",
            "real 0.#\nsys 0.#",
            "Time:        #.2 s, estimated 2 s",
            "Time: 00:00.#, Memory: 6.00 MB",
            "adds (# ms)",
            "   Start at  10:00:01\n   Duration  #ms (transform #µs)",
            "duration_ms: #.5",
            "BUILD FAILED in 1m #s",
            "Finished in 0.# seconds",
            "Tests run: 2, Failures: 0, Time elapsed: 0.# s",
        ] {
            assert!(is_same(output, false), "{output}");
        }
        assert_eq!(without_timings("adds (1 ms)\n", false), "adds\n");
        assert!(is_same("F\n1 failed in 0.#s", true));
    }

    #[test]
    fn progress_is_kept() {
        for output in [
            "# failed in 0.01s",
            "# steps",
            "0.# sent",
            "10:00:#",
            "Up # seconds",
            "not ready, elapsed #.5s",
            "1 failed\nwaiting for #.0 s",
        ] {
            assert!(!is_same(output, false), "{output}");
        }
        assert!(!is_same("0 errors, query took 0.#s", true));
    }
}
