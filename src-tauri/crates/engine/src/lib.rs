//! Sessions, the agent loop, tools, settings and secrets.
