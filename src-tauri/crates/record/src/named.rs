//! Choices that a person gives by name.

/// The one of `all` that is called `name`, in any letter case. The error lists them.
pub fn find<T: Copy>(
    kind: &str,
    all: &[T],
    name_of: fn(T) -> &'static str,
    name: &str,
) -> Result<T, String> {
    all.iter().copied().find(|it| name_of(*it).eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known: Vec<_> = all.iter().copied().map(name_of).collect();
        format!("unknown {kind} `{name}`; use one of {}", known.join(", "))
    })
}
