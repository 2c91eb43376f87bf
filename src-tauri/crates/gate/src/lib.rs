//! The command gate: built-in rules, Jev and verdicts.
