//! PiDesk on the command line.
