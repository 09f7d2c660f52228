//! Host names and who owns them, by the public suffix list. Hosts are in lower-case ASCII form.

/// The form in which hosts are compared: lower case, punycode, no final dot.
pub fn to_ascii(host: &str) -> String {
    let host = host.trim().trim_end_matches('.');
    if host.is_ascii() {
        return host.to_ascii_lowercase();
    }
    idna::domain_to_ascii(host).unwrap_or_else(|_| host.to_lowercase())
}

/// The part of `host` that one party registered: `a.b.github.io` gives `b.github.io`.
pub fn registrable(host: &str) -> &str {
    if is_address(host) { host } else { psl::domain_str(host).unwrap_or(host) }
}

/// The part of `host` that was bought from a registry: `a.b.github.io` gives `github.io`.
pub fn organisation(host: &str) -> &str {
    let Some(landlord) = parents(host).filter(|name| is_shared(name)).last() else {
        return registrable(host);
    };
    parents(landlord).skip(1).find_map(psl::domain_str).unwrap_or(landlord)
}

/// The public suffix of `host`, if the list knows it.
pub fn suffix(host: &str) -> Option<&str> {
    let suffix = psl::suffix(host.as_bytes()).filter(psl::Suffix::is_known)?;
    host.get(host.len().checked_sub(suffix.as_bytes().len())?..)
}

/// The first label of `domain`.
pub fn label(domain: &str) -> &str {
    &domain[..first_dot(domain).unwrap_or(domain.len())]
}

/// `host` and each domain above it.
pub fn parents(host: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(host), |name| Some(&name[first_dot(name)? + 1..]))
}

/// Labels are too short to repay the set-up of `str::find`.
fn first_dot(name: &str) -> Option<usize> {
    name.bytes().position(|byte| byte == b'.')
}

/// Whether `host` is `domain` or lies below it.
pub fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|above| above.is_empty() || above.ends_with('.'))
}

/// Whether `host` is an IP address.
pub fn is_address(host: &str) -> bool {
    host.starts_with('[')
        || (host.ends_with(|last: char| last.is_ascii_digit())
            && host.parse::<std::net::Ipv4Addr>().is_ok())
}

/// Whether `host` lies under a suffix in the list's private section, where a company hands out names.
pub fn is_shared(host: &str) -> bool {
    psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.typ() == Some(psl::Type::Private))
}
