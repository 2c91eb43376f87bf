//! Tables of cards that Jev scores.
