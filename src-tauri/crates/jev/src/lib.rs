//! The Jev decision client and its routes.
